//! Vulkan's registry, `vk.xml`: where each feature is, and what each extension and capability needs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use bake_cache::vulkan::Requirements;
use roxmltree::{Document, Node};

use crate::error::{Error, Result};

/// The part of `vk.xml` that says what a device must be created with.
pub struct Registry {
    structures: Vec<Features>,
    /// Each extension's condition, such as `(A+B),VK_VERSION_1_1`.
    dependencies: BTreeMap<String, String>,
    /// For each SPIR-V capability and extension, the versions, extensions and features of which one
    /// must be on. An empty name stands for a property of the device.
    pub spirv: BTreeMap<String, Vec<String>>,
}

/// A structure of features.
pub(crate) struct Features {
    name: String,
    /// `None` for `VkPhysicalDeviceFeatures`.
    pub s_type: Option<i32>,
    pub members: Vec<String>,
    /// The versions and extensions that have it.
    providers: Vec<String>,
}

fn tagged<'a>(node: Node<'a, 'a>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    let is_for_vulkan = |node: &Node| {
        let apis = node.attribute("api").or(node.attribute("supported"));
        apis.is_none_or(|apis| apis.split(',').any(|api| api == "vulkan"))
    };
    node.descendants().filter(move |node| node.has_tag_name(tag) && is_for_vulkan(node))
}

fn text<'a>(node: Node<'a, 'a>, attribute: &str) -> &'a str {
    node.attribute(attribute).unwrap_or_default()
}

/// An enumerant's number. Those of extensions count from a block of their own.
fn enumerant(node: Node) -> Option<i32> {
    let Some(offset) = node.attribute("offset") else {
        return node.attribute("value")?.parse().ok();
    };
    let own = || node.ancestors().find_map(|it| it.attribute("number"));
    let extension: i32 = node.attribute("extnumber").or_else(own)?.parse().ok()?;
    Some(1_000_000_000 + (extension - 1) * 1000 + offset.parse::<i32>().ok()?)
}

impl Registry {
    /// Reads the copy that `cargo xtask fetch` unpacks with vkd3d.
    pub fn load() -> Result<Self> {
        let path = bake_judges::find::vkd3d()?.suite.path("share/vulkan/registry/vk.xml");
        let failed = |why: String| Error::Input(format!("{}: {why}", path.display()));
        let xml = fs::read_to_string(&path).map_err(|error| failed(error.to_string()))?;
        let document = Document::parse(&xml).map_err(|error| failed(error.to_string()))?;
        let root = document.root();

        let condition = |it| (text(it, "name").into(), text(it, "depends").into());
        let rules = tagged(root, "spirvcapability").chain(tagged(root, "spirvextension"));
        let spirv = rules.map(|rule| {
            let ways = tagged(rule, "enable").map(|way| {
                let name = ["version", "extension", "feature"].map(|it| text(way, it)).concat();
                name.replace("VK_API_VERSION", "VK_VERSION")
            });
            (text(rule, "name").into(), ways.collect())
        });
        Ok(Self {
            structures: structures(root),
            dependencies: tagged(root, "extension").map(condition).collect(),
            spirv: spirv.collect(),
        })
    }

    /// Whether an instance and device with just `needs` have this version, extension or feature.
    pub fn is_on(needs: &Requirements, name: &str) -> bool {
        let lists = [&needs.extensions, &needs.instance_extensions];
        let features = [&needs.features, &needs.possible_features];
        match name.strip_prefix("VK_VERSION_1_").and_then(|minor| minor.parse().ok()) {
            Some(minor) => ash::vk::api_version_minor(needs.api_version) >= minor,
            None => lists.iter().chain(&features).any(|list| list.contains(name)),
        }
    }

    /// What keeps an instance and a device from being created with `needs`.
    pub fn faults(&self, needs: &Requirements) -> Vec<String> {
        let mut faults = Vec::new();
        for &name in needs.extensions.iter().chain(&needs.instance_extensions) {
            match self.dependencies.get(name) {
                Some(condition) if holds(&mut condition.as_str(), needs) => {}
                Some(condition) => faults.push(format!("{name} needs {condition}")),
                None => faults.push(format!("there is no extension {name}")),
            }
        }
        let features = needs.features.iter().chain(&needs.possible_features);
        let homeless = features.filter(|name| self.feature(name, needs).is_none());
        faults.extend(homeless.map(|name| format!("no version or extension here has {name}")));
        faults
    }

    /// The structure in which to turn a feature on, and the feature's index in it.
    pub(crate) fn feature(&self, name: &str, needs: &Requirements) -> Option<(&Features, usize)> {
        let is_there = |it: &&Features| it.providers.iter().any(|name| Self::is_on(needs, name));
        let all = self.structures.iter().filter(is_there);
        let found = all.filter_map(|it| Some((it, it.members.iter().position(|own| own == name)?)));
        // A version's structure may not stand beside one that it repeats.
        found.min_by_key(|(it, _)| !it.name.starts_with("VkPhysicalDeviceVulkan1"))
    }
}

fn structures(root: Node) -> Vec<Features> {
    let numbers = BTreeMap::from_iter(
        tagged(root, "enum").filter_map(|it| Some((it.attribute("name")?, enumerant(it)?))),
    );
    let aliases = BTreeMap::from_iter(
        tagged(root, "type").filter_map(|it| it.attribute("name").zip(it.attribute("alias"))),
    );
    let mut providers = BTreeMap::<&str, BTreeSet<String>>::new();
    let versions = tagged(root, "feature").filter(|it| it.has_attribute("number"));
    for provider in versions.chain(tagged(root, "extension")) {
        let name = match provider.has_tag_name("feature") {
            true => format!("VK_VERSION_{}", text(provider, "number").replace('.', "_")),
            false => text(provider, "name").into(),
        };
        for ty in tagged(provider, "require").flat_map(|it| tagged(it, "type")) {
            let ty = text(ty, "name");
            providers.entry(aliases.get(ty).unwrap_or(&ty)).or_default().insert(name.clone());
        }
    }
    let is_features = |it: &Node| {
        it.has_children() && text(*it, "name") == "VkPhysicalDeviceFeatures"
            || text(*it, "structextends").contains("VkPhysicalDeviceFeatures2")
    };
    let read = |ty: Node| {
        let names = tagged(ty, "member").filter_map(|it| tagged(it, "name").next()?.text());
        let members = names.filter(|name| !["sType", "pNext"].contains(name));
        let s_type = tagged(ty, "member").find_map(|it| numbers.get(it.attribute("values")?));
        let name = text(ty, "name");
        Features {
            name: name.into(),
            s_type: s_type.copied(),
            members: members.map(String::from).collect(),
            providers: providers.get(name).into_iter().flatten().cloned().collect(),
        }
    };
    tagged(root, "type").filter(is_features).map(read).collect()
}

/// Reads a condition up to its end or a closing bracket. `+` is "and" and `,` is "or", from left to right.
fn holds(rest: &mut &str, needs: &Requirements) -> bool {
    let (mut result, mut is_and) = (true, true);
    while !rest.is_empty() {
        let term = if let Some(inside) = rest.strip_prefix('(') {
            *rest = inside;
            holds(rest, needs)
        } else {
            let name;
            (name, *rest) = rest.split_at(rest.find(['+', ',', ')']).unwrap_or(rest.len()));
            Registry::is_on(needs, name)
        };
        result = if is_and { result && term } else { result || term };
        let next;
        (next, *rest) = rest.split_at(rest.len().min(1));
        is_and = next == "+";
        if next == ")" {
            break;
        }
    }
    result
}
