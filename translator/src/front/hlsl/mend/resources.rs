//! Gives each resource its Vulkan binding and its Direct3D register.

use std::collections::BTreeMap;

use bake_interface::{Register, RegisterClass};
use hashbrown::{HashMap, HashSet};
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Dim, Op, StorageClass};

use crate::diagnostic::Result;
use crate::front::hlsl::declarations::{Declaration, Declarations};
use crate::front::hlsl::dxc;
use crate::front::hlsl::options::Options;
use crate::front::hlsl::places::{self, Binding, GLOBALS, Request};
use crate::meaning::Direct3dResource;
use crate::spirv::{Id, Inst, Normalisation, Shape, Spirv, reachable};
use crate::{Diagnostic, Preprocessed};

pub struct Resource<'d, 'a> {
    pub variable: Id,
    /// `None` for `$Globals`.
    pub declaration: Option<&'d Declaration<'a>>,
    /// The words of its type, in lower case.
    pub type_words: Vec<String>,
    pub class: RegisterClass,
    /// The register's number: as written, and later as assigned.
    index: Option<u32>,
    space: u32,
    /// DXC may split an array into its elements. This is the first of them, and the
    /// number of registers from that one to this.
    first: (Id, u32),
    states_binding: bool,
    counter: Option<Id>,
}

/// Every resource, and the push constants, in the order of their declarations.
pub fn collect<'d, 'a>(
    spirv: &Spirv,
    declarations: &'d Declarations<'a>,
    preprocessed: &Preprocessed,
    options: &Options,
) -> Result<Vec<Resource<'d, 'a>>> {
    let mut by_name = HashMap::<&str, Vec<&Declaration>>::new();
    for declaration in declarations.globals() {
        by_name.entry(declaration.name.text).or_default().push(declaration);
    }
    let counters = counters(spirv);
    let mut seen = HashMap::<&str, usize>::new();
    let mut resources = Vec::new();
    for variable in spirv.variables() {
        let Some(class) = class(spirv, variable) else { continue };
        if counters.values().any(|&counter| counter == variable) {
            continue;
        }
        let name = spirv.name(variable);
        // The heaps have no register, and a layout places them.
        if crate::front::hlsl::refusals::HEAPS
            .iter()
            .any(|heap| name.trim_start_matches("counter.var.") == *heap)
        {
            continue;
        }
        // Namespaces may share a name, which SPIR-V does not qualify.
        let repeat = *seen.entry(name).and_modify(|count| *count += 1).or_default();
        let root = name.split(['.', '[']).next().and_then(|root| root.rsplit("::").next());
        let namesakes = root.and_then(|root| by_name.get(root));
        let declaration = namesakes.and_then(|namesakes| namesakes.get(repeat)).copied();

        let states_binding = match declaration {
            Some(declaration) => declaration.attribute("vk::binding").is_some(),
            None => {
                name == GLOBALS
                    && options.args.iter().any(|argument| argument == "-fvk-bind-globals")
            }
        };
        let binding = spirv.number(variable, Decoration::Binding).filter(|_| !states_binding);
        let decoded = binding.filter(|_| options.dxc.is_some()).and_then(dxc::written_register);
        let written =
            declaration.and_then(|declaration| declaration.registers.last().copied()).or(decoded);
        let set = spirv.number(variable, Decoration::DescriptorSet).filter(|_| !states_binding);
        let space = declaration.and_then(|declaration| declaration.space).or(set).unwrap_or(0);
        if let Some(declaration) = declaration {
            let refuse = |error| Err(preprocessed.place_at(error, declaration.name.start).into());
            if name.contains('.') && (written.is_some() || states_binding) {
                return refuse(
                    Diagnostic::error(
                        "a structure of resources cannot be given a register or binding",
                    )
                    .with_help("declare each resource as a global of its own"),
                );
            }
            if declaration.attribute("vk::combinedimagesampler").is_some() && !states_binding {
                return refuse(
                    Diagnostic::error("`vk::combinedImageSampler` needs a `vk::binding`")
                        .with_help("give the texture and its sampler the same `[[vk::binding]]`"),
                );
            }
        }

        let reflected = match spirv.decoration(variable, Decoration::UserTypeGOOGLE) {
            Some([Operand::LiteralString(ty)]) => ty.as_str(),
            _ => "",
        };
        let declared =
            declaration.map(|declaration| declarations.full_type(declaration)).unwrap_or_default();
        let type_words = reflected
            .split([':', '<', '>', ' '])
            .chain(declared)
            .map(str::to_ascii_lowercase)
            .collect();
        resources.push(Resource {
            variable,
            declaration,
            type_words,
            class: written.map_or(class, |(class, _)| class),
            index: written.map(|(_, index)| index),
            space,
            first: (variable, 0),
            states_binding,
            counter: counters.get(&variable).copied(),
        });
    }

    // `$Globals` stands where its first member does.
    let position = |resource: &Resource| {
        let first_member = || {
            by_name.get(spirv.name((spirv.content_type(resource.variable), 0)))?.first().copied()
        };
        let start =
            resource.declaration.or_else(first_member).map(|declaration| declaration.name.start);
        let indices =
            spirv.name(resource.variable).split(['[', ']']).filter_map(|part| part.parse().ok());
        (start, indices.collect::<Vec<u32>>())
    };
    resources.sort_by_cached_key(position);
    number_elements(spirv, &mut resources);
    Ok(resources)
}

fn number_elements(spirv: &Spirv, resources: &mut [Resource]) {
    let array = |resource: &Resource| {
        let name = spirv.name(resource.variable);
        resource
            .declaration
            .filter(|_| name.ends_with(']') && !name.contains('.'))
            .map(|array| array.name.start)
    };
    for elements in resources.chunk_by_mut(|a, b| array(a).is_some() && array(a) == array(b)) {
        let (first, mut offset) = (elements[0].variable, 0_u32);
        for element in elements {
            element.first = (first, offset);
            element.index = element.index.map(|index| index.saturating_add(offset));
            offset = offset.saturating_add(count(spirv, element.variable).unwrap_or(1));
        }
    }
}

/// The counter of each buffer that has one.
fn counters(spirv: &Spirv) -> HashMap<Id, Id> {
    let by_name: HashMap<&str, Id> = spirv.variables().map(|id| (spirv.name(id), id)).collect();
    let pair = |variable: Id| match spirv.decoration(variable, Decoration::CounterBuffer) {
        Some([Operand::IdRef(counter)]) => Some((variable, Id(*counter))),
        // glslang says it only by the name.
        _ => Some((*by_name.get(spirv.name(variable).strip_suffix("@count")?)?, variable)),
    };
    spirv.variables().filter_map(pair).collect()
}

/// The class of register that a variable's type takes, if it is a resource.
fn class(spirv: &Spirv, variable: Id) -> Option<RegisterClass> {
    let ty = spirv.innermost(spirv.content_type(variable));
    let read_only = || {
        spirv.has(variable, Decoration::NonWritable) || spirv.has((ty, 0), Decoration::NonWritable)
    };
    Some(match (spirv.class_of(variable)?, spirv.shape(ty)) {
        (StorageClass::UniformConstant, Shape::Sampler) => RegisterClass::S,
        (StorageClass::UniformConstant, Shape::Image(image))
            if image.storage && image.dim != Dim::DimSubpassData =>
        {
            RegisterClass::U
        }
        (StorageClass::UniformConstant, _) => RegisterClass::T,
        (
            StorageClass::Uniform
            | StorageClass::PushConstant
            | StorageClass::ShaderRecordBufferKHR,
            _,
        ) if !spirv.has(ty, Decoration::BufferBlock) => RegisterClass::B,
        (StorageClass::Uniform | StorageClass::StorageBuffer, _) if read_only() => RegisterClass::T,
        (StorageClass::Uniform | StorageClass::StorageBuffer, _) => RegisterClass::U,
        _ => return None,
    })
}

fn count(spirv: &Spirv, variable: Id) -> Option<u32> {
    spirv.element_count(spirv.content_type(variable))
}

impl Resource<'_, '_> {
    /// A shader record counts, since it too has no binding and may have no register.
    pub fn is_push_constant(&self, spirv: &Spirv) -> bool {
        use StorageClass::{PushConstant, ShaderRecordBufferKHR};
        matches!(spirv.class_of(self.variable), Some(PushConstant | ShaderRecordBufferKHR))
    }

    /// From a texel type such as `float` or `uint2`. `vector<…>` is left unknown.
    fn channels(&self) -> Option<u32> {
        const SCALARS: [&str; 11] = [
            "float",
            "half",
            "int",
            "uint",
            "dword",
            "min16float",
            "min16int",
            "min16uint",
            "float16_t",
            "int16_t",
            "uint16_t",
        ];
        let count = |word: &String| {
            SCALARS.iter().find_map(|scalar| match word.strip_prefix(scalar)? {
                "" => Some(1),
                digit => digit.parse().ok().filter(|count| (1..=4).contains(count)),
            })
        };
        let is_plain = !self.type_words.iter().any(|word| word.starts_with("vector"));
        self.type_words.iter().filter_map(count).max().filter(|_| is_plain)
    }

    pub fn lacks_register(&self, spirv: &Spirv) -> bool {
        self.index.is_none() && !self.is_push_constant(spirv)
    }

    pub fn is_structured(&self) -> bool {
        self.type_words.iter().any(|word| {
            let kind = word.strip_suffix("structuredbuffer");
            matches!(kind, Some("" | "rw" | "append" | "consume" | "rasterizerordered"))
        })
    }
}

impl Resource<'_, '_> {
    fn request<'s>(&self, spirv: &'s Spirv) -> Request<'s> {
        let number = |variable, decoration| spirv.number(variable, decoration).unwrap_or(0);
        let stated = |it| (number(it, Decoration::DescriptorSet), number(it, Decoration::Binding));
        let states_counter =
            self.declaration.is_some_and(|it| it.attribute("vk::counter_binding").is_some());
        Request {
            name: spirv.name(self.variable),
            class: self.class,
            space: self.space,
            index: self.index,
            count: count(spirv, self.variable),
            stated: self.states_binding.then(|| stated(self.variable)),
            counter: self.counter.map(|counter| states_counter.then(|| stated(counter).1)),
            is_unbound: self.is_push_constant(spirv),
            is_used: false,
        }
    }
}

pub fn bind(spirv: &mut Spirv, resources: &[Resource], options: &Options) -> Result<()> {
    let requests = Vec::from_iter(resources.iter().map(|resource| resource.request(spirv)));
    let bindings = places::bindings(&requests, options.shifts)?;
    for (resource, binding) in resources.iter().zip(bindings) {
        let Some(Binding { set, binding, counter }) = binding else { continue };
        spirv.bind(resource.variable, set, binding);
        resource
            .counter
            .zip(counter)
            .into_iter()
            .for_each(|(it, binding)| spirv.bind(it, set, binding));
    }
    Ok(())
}

/// The elements of an array that DXC has split take their registers together.
pub fn assign_registers(spirv: &Spirv, resources: &mut [Resource], used: &HashSet<Id>) {
    let groups = Vec::from_iter(resources.chunk_by_mut(|a, b| a.first.0 == b.first.0));
    let request = |group: &&mut [Resource]| {
        let last = &group[group.len() - 1];
        let mut variables = group.iter().flat_map(|it| [it.variable].into_iter().chain(it.counter));
        Request {
            count: count(spirv, last.variable).map(|count| count.saturating_add(last.first.1)),
            is_used: variables.any(|variable| used.contains(&variable)),
            ..group[0].request(spirv)
        }
    };
    let starts = places::registers(&Vec::from_iter(groups.iter().map(request)));
    for (group, start) in groups.into_iter().zip(starts) {
        for element in group {
            element.index = start.map(|start| start.saturating_add(element.first.1));
        }
    }
}

/// The ids that the functions reached from `entry` refer to.
pub fn used_from(spirv: &Spirv, entry: Id) -> HashSet<Id> {
    let functions = spirv.functions_by_id();
    reachable([entry], |id| {
        let code = functions.get(&id)?.all_inst_iter();
        Some(code.filter(|inst| inst.op() != Op::Line).flat_map(Inst::ids))
    })
}

pub fn facts(spirv: &Spirv, resources: &[Resource]) -> BTreeMap<Id, Direct3dResource> {
    let fact = |resource: &Resource| {
        let &Resource { class, space, states_binding, counter, .. } = resource;
        let normalisation = resource.type_words.iter().find_map(|word| match word.as_str() {
            "unorm" => Some(Normalisation::Unorm),
            "snorm" => Some(Normalisation::Snorm),
            _ => None,
        });
        let register = resource.index.map(|index| Register { class, index, space });
        let (structured, channels) = (resource.is_structured(), resource.channels());
        let fact = Direct3dResource {
            register,
            states_binding,
            structured,
            counter,
            normalisation,
            channels,
        };
        (resource.variable, fact)
    };
    let listed = resources
        .iter()
        .filter(|resource| resource.index.is_some() || !resource.is_push_constant(spirv));
    listed.map(fact).collect()
}
