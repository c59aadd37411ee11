//! Makes the module from DXC's DXIL, so that HLSL means on every target what it does on Direct3D.
//!
//! `-fcgl` gives the declarations, used or not. DXC's syntax tree gives the `vk::` attributes and the
//! ways out of loops with waves, if there may be any. The DXIL is often at hand already.

use std::collections::BTreeMap;
use std::rc::Rc;

use bake_dxil::read::{
    Attributes, ReadError, ReadOptions, ReadResource, Reading, Role, Source, read,
};
use bake_interface::Register;

use super::binding_table::BindingTable;
use super::dxc::Dxc;
use super::faults::Inspection;
use super::options::{Options, Packing};
use super::places::{self, Request};
use super::route::{NO_LINES, messages_of, to_container};
use super::tree::{Tree, wave_exits};
use super::{attributes, is_ray_stage};
use crate::diagnostic::Result;
use crate::front::Module;
use crate::front::includes::ROOT_NAME;
use crate::front::messages::Run;
use crate::meaning::{Annotations, Described, Direct3dResource};
use crate::passes::flip_y;
use crate::{Diagnostic, Entry, Preprocessed, Version};

/// The arguments for DXC's SPIR-V back end that change nothing here, or that this path applies.
const KNOWN_ARGUMENTS: [&str; 6] = [
    "-fspv-extension",
    "-fspv-reflect",
    "-fspv-preserve-",
    "-fspv-reduce-load-size",
    "-fspv-use-unknown-image-format",
    INVERT_Y,
];
const INVERT_Y: &str = "-fvk-invert-y";
const LOSES_LANES: &str = "DXIL would lose which lanes leave a loop together";

/// Why no module was read back. For the first two, DXC's SPIR-V back end may still write one.
pub(super) enum Declined {
    /// The source or its options say something that DXIL cannot. The words follow "since".
    OnlyVulkan(String),
    /// DXC's errors. They may be only about Direct3D's limits.
    NoDxil(Vec<Diagnostic>),
    Failed(Box<Diagnostic>),
}

impl<E: Into<Box<Diagnostic>>> From<E> for Declined {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub(super) struct ReadBack<'a> {
    pub dxc: &'a Dxc,
    pub text: &'a Preprocessed,
    pub entry: &'a Entry,
    pub options: &'a Options,
}

impl ReadBack<'_> {
    /// `container` is what DXC has already made of this text, for the DXIL target.
    pub fn compile(
        &self,
        container: Option<&[u8]>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Module, Declined> {
        if let Some(reason) = self.asks_for_back_end() {
            return Err(Declined::OnlyVulkan(reason));
        }
        let mut attributes = None;
        if attributes::may_have_vulkan(self.text.text()) {
            attributes = Some(self.attributes()?);
        }
        let inspection = Inspection::of(self.dxc, self.text, self.entry, self.options)?;
        let own_model;
        let run = match inspection.source.value {
            Some(_) => &inspection.source,
            None => {
                own_model = self.high_level()?;
                &own_model
            }
        };
        let mut said = messages_of(&run.log, self.text);
        let Some(source) = &run.value else { return Err(Declined::NoDxil(said)) };

        let mended = inspection.mend(self.text).map_err(|fault| match fault.is_everywhere {
            true => fault.error(self.text).into(),
            false => Declined::OnlyVulkan(fault.cause.into()),
        })?;
        let tied = match source.has_waves_and_loops() {
            true => wave_exits::tied(&self.tree(&mended)?, mended.text()),
            false => None,
        };
        let has_lines = self.options.direct.debug || !self.options.debug;
        let given = container.filter(|_| has_lines && tied.is_none());
        let table = BindingTable::of(Some(source).filter(|_| container.is_none()));
        let (text, extra) =
            (table.after(tied.as_deref().unwrap_or(mended.text())), table.arguments());
        let mut compiled = None;
        if given.is_none() {
            let run = self.container(&text, self.options.debug, extra)?;
            // The messages about an edited text would quote what the user never wrote.
            match (&tied, &run.value) {
                (None, _) => said = messages_of(&run.log, &mended),
                (Some(_), None) if container.is_some() => {
                    return Err(Declined::OnlyVulkan(LOSES_LANES.into()));
                }
                _ => {}
            }
            compiled = run.value;
        }
        let Some(container) = given.or(compiled.as_deref()) else {
            return Err(Declined::NoDxil(said));
        };

        let mut reading = self.read(container, source, attributes.as_ref(), self.options.debug);
        // Only the tree has the registers of the resources in a structure or `cbuffer`.
        let has_nested = |reading: &Reading| reading.resources.iter().any(|it| it.is_nested);
        if attributes.is_none() && reading.as_ref().is_ok_and(has_nested) {
            attributes = Some(self.attributes()?);
            reading = self.read(container, source, attributes.as_ref(), self.options.debug);
        }
        match reading {
            Ok(reading) => {
                let reading =
                    Run { value: Some(reading), log: String::new() }.conclude(said, diagnostics)?;
                Ok(self.module(reading, !table.is_empty())?)
            }
            Err(ReadError::OnlyVulkan(reason)) => Err(Declined::OnlyVulkan(reason.into())),
            Err(ReadError::Unsupported { what, line }) => {
                // Only a container with debug information says where the cause is.
                let line = line.or_else(|| {
                    let container = self.container(&text, true, extra).ok()?.value?;
                    self.read(&container, source, attributes.as_ref(), true).err()?.line()
                });
                Err(self.refusal(ReadError::Unsupported { what, line }).into())
            }
            Err(error) => Err(Diagnostic::internal(error.to_string()).into()),
        }
    }

    fn asks_for_back_end(&self) -> Option<String> {
        let is_for_spirv = |it: &&String| {
            ["-fspv-", "-fvk-", "-Oconfig"].iter().any(|prefix| it.starts_with(prefix))
        };
        let mut arguments = self.options.args.iter().filter(is_for_spirv);
        match arguments.find(|it| !KNOWN_ARGUMENTS.iter().any(|known| it.starts_with(known))) {
            _ if let Some(value) = self.options.asks_for_back_end => {
                Some(format!("`back_end` is \"{value}\""))
            }
            _ if self.options.packing == Packing::Vulkan => Some("`packing` is \"vulkan\"".into()),
            argument => argument.map(|it| format!("`args` has `{it}`")),
        }
    }

    fn tree(&self, text: &Preprocessed) -> Result<Rc<str>, Declined> {
        let Run { value, log } =
            self.dxc.syntax_tree(text.text(), Some(self.entry), self.options)?;
        value.ok_or_else(|| Declined::NoDxil(messages_of(&log, text)))
    }

    fn attributes(&self) -> Result<Attributes, Declined> {
        let (text, dump) = (self.text.text(), self.tree(self.text)?);
        if !self.dxc.reads_vulkan(self.options) && attributes::may_have_vulkan(text) {
            return Err(Declined::OnlyVulkan("the source has `vk::` attributes".into()));
        }
        attributes::for_reader(&Tree::read(&dump, text))?.map_err(Declined::OnlyVulkan)
    }

    fn run(&self, text: &str, arguments: &[&str]) -> Result<Run<Vec<u8>>> {
        to_container(self.dxc, (ROOT_NAME, text), self.entry, self.options, arguments)
    }

    fn high_level(&self) -> Result<Run<Source>> {
        let Run { value, log } = self.run(self.text.text(), &["-fcgl"])?;
        let source = value.map(|it| Source::parse(&it)).transpose();
        Ok(Run { value: source.map_err(|it| Diagnostic::internal(it.to_string()))?, log })
    }

    /// It is validated, since DXC gives wrong code for some sources and only its validator notices.
    /// No Direct3D will see it, so it need not fit its root signature.
    fn container(&self, text: &str, has_lines: bool, extra: &[&str]) -> Result<Run<Vec<u8>>> {
        let mut arguments = vec!["-Qstrip_rootsignature"];
        arguments.extend((!self.options.direct.optimize).then_some("-Od"));
        arguments.extend(if has_lines { &["-Zi", "-Qembed_debug"][..] } else { &[NO_LINES] });
        arguments.extend(extra);
        self.run(text, &arguments)
    }

    fn read(
        &self,
        container: &[u8],
        source: &Source,
        attributes: Option<&Attributes>,
        lines: bool,
    ) -> Result<Reading, ReadError> {
        let version = match self.options.vulkan {
            Version(1, 0) => (1, 0),
            Version(1, 1) => (1, 3),
            Version(1, 2) => (1, 5),
            _ => (1, 6),
        };
        let (entry, stage, keeps_members) =
            (&*self.entry.name, self.entry.stage, !self.options.direct.strip);
        let attributes = &attributes.cloned().unwrap_or_default();
        read(
            container,
            source,
            &ReadOptions { entry, stage, version, keeps_members, lines, attributes },
        )
    }

    fn refusal(&self, error: ReadError) -> Diagnostic {
        let refusal =
            Diagnostic::unsupported(error.to_string()).with_help(super::refusals::USE_DXC_ROUTE);
        match error.line() {
            Some(line) => self.text.place(refusal, line, |_| None),
            None => refusal,
        }
    }

    /// With `is_renumbered`, DXC's registers are not those that the source would get.
    fn module(&self, reading: Reading, is_renumbered: bool) -> Result<Module> {
        let Reading {
            mut spirv,
            resources,
            semantics,
            located,
            column_major,
            wave_size,
            counts_helper_lanes,
        } = reading;
        if is_ray_stage(self.entry.stage) && self.options.vulkan < Version(1, 2) {
            let help = "set a later `vulkan` version under `[spirv]`";
            return crate::diagnostic::fail("ray tracing needs Vulkan 1.2", help);
        }
        if self.options.args.iter().any(|argument| argument == INVERT_Y) {
            flip_y::run(&mut spirv)?;
        }
        let mut arguments =
            self.options.args.iter().skip_while(|it| it.get(1..) != Some("auto-binding-space"));
        let default_space = arguments.nth(1).and_then(|space| space.parse().ok()).unwrap_or(0);
        let requests = Vec::from_iter(resources.iter().map(|it| request(it, default_space)));
        let bindings = places::bindings(&requests, self.options.shifts)?;
        // DXC gives push constants a register too, and so moves the constant buffers after them.
        let is_moved = |it: &ReadResource| {
            it.index.is_none() && (it.attributes.role != Role::Bound || it.register.is_none())
        };
        let has_moved = is_renumbered || resources.iter().any(|it| it.is_used && is_moved(it));
        let indices = match has_moved {
            true => places::registers(&requests),
            false => {
                resources.iter().map(|it| it.register.map(|it| it.index).or(it.index)).collect()
            }
        };

        let (mut facts, mut described) = (BTreeMap::new(), Vec::new());
        for ((mut resource, binding), index) in resources.into_iter().zip(bindings).zip(indices) {
            let ReadResource { class, normalisation, channels, is_named, is_coherent, .. } =
                resource;
            let space =
                resource.register.filter(|_| !has_moved).map(|it| it.space).or(resource.space);
            let space = space.unwrap_or(if resource.index.is_some() { 0 } else { default_space });
            // What the code does not use is not in the module, but still has an id and a place.
            if resource.variables.is_empty() {
                resource.variables.push(spirv.new_id());
            }
            let counter =
                resource.counter.map(|variable| variable.unwrap_or_else(|| spirv.new_id()));
            let mut counter_binding = 0;
            if let Some(places::Binding { set, binding, counter: own }) = binding {
                (resource.description.set, resource.description.binding) = (set, binding);
                counter_binding = own.unwrap_or(0);
                let all =
                    resource.variables.iter().map(|&it| (it, binding)).chain(counter.zip(own));
                for (variable, binding) in
                    Vec::from_iter(all.filter(|&(it, _)| spirv.has_global(it)))
                {
                    spirv.bind(variable, set, binding);
                }
            }
            let fact = Direct3dResource {
                register: index.map(|index| Register { class, index, space }),
                states_binding: resource.attributes.binding.is_some(),
                structured: resource.is_structured,
                counter,
                normalisation,
                channels,
            };
            let (role, resource, variables) =
                (resource.attributes.role, resource.description, resource.variables);
            let description = Described {
                resource,
                counter_binding,
                is_bound: role == Role::Bound,
                is_named,
                is_coherent,
            };
            for (variable, at) in variables.into_iter().zip(0..) {
                facts.insert(
                    variable,
                    Direct3dResource { counter: counter.filter(|_| at == 0), ..fact.clone() },
                );
                described.push((variable, description.clone()));
            }
        }
        let annotations = Annotations {
            resources: facts,
            described,
            semantics,
            located,
            column_major: Some(column_major),
            wave_size,
            counts_helper_lanes,
            is_read_back: true,
            ..Annotations::default()
        };
        Ok(Module {
            words: spirv.words(),
            compiler: format!("DXC {}", self.dxc.version),
            annotations,
        })
    }
}

fn request(resource: &ReadResource, default_space: u32) -> Request<'_> {
    let (attributes, space) = (&resource.attributes, resource.space.unwrap_or(default_space));
    Request {
        name: &resource.description.name,
        class: resource.class,
        space,
        index: resource.index,
        count: resource.description.count.fixed(),
        stated: attributes.binding.map(|binding| (attributes.set.unwrap_or(0), binding)),
        counter: resource.counter.map(|_| attributes.counter_binding),
        is_unbound: attributes.role != Role::Bound,
        is_used: resource.is_used,
    }
}
