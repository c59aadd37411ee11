//! From a config to the list of entry points to bake, and from each of those to its jobs.

mod additions;
mod demand;
pub mod dxc;
mod entries;
pub mod glob;
pub mod naming;
mod partners;
mod pipelines;
mod route;
mod selection;
mod sources;
mod used;

use std::sync::Arc;

use bake_cache::write::{VariantNumber, named_choices};
use bake_interface::{Language, Target};
use bake_translator::{
    DebugInfo, DirectOptions, EmitOptions, Entry, FrontOptions, LanguageInfo, Layout,
    OptimiseOptions, Source, TargetInfo,
};

pub use self::demand::{Breadth, Demand, Requests, Wanted};
use self::dxc::Dxc;
pub use self::entries::{Cause, Plan, Unplanned, find_entries};
pub use self::pipelines::{Group, namesakes};
pub use self::sources::{Sources, find_sources};
pub use self::used::Used;
use crate::config::{Block, Config, Profile};
use crate::job::{Emit, FrontEnd, Job, JobName, MetalCompiler};
use crate::metal::Sdk;

/// A source file, and the block that says how to bake it.
#[derive(Clone)]
pub struct PlannedShader<'a> {
    pub config: &'a Config,
    pub block: Arc<Block>,
    pub name: String,
    pub path: String,
    /// `None` if neither the block nor the file's name says.
    pub language: Option<Language>,
    /// The targets to bake now, after `--target` and `--system`.
    pub targets: Vec<Target>,
    /// The SDK to make Metal libraries with, if the shader asks for them.
    pub sdk: Option<Sdk>,
}

/// One entry point of a shader.
pub struct Unit<'a> {
    pub shader: &'a PlannedShader<'a>,
    pub entry: Entry,
    /// The variants to bake, in order.
    pub variants: Vec<VariantNumber>,
    /// Whether it may have others.
    pub is_partial: bool,
    pub front: FrontEnd,
    pub metallib: Option<MetalCompiler>,
}

impl PlannedShader<'_> {
    pub fn language_info(&self) -> &'static LanguageInfo {
        LanguageInfo::of(self.language.unwrap_or_default())
    }

    pub fn may_use_dxc(&self) -> bool {
        self.language_info().uses_dxc && self.block.settings.compiler() != "builtin"
    }

    pub fn layout(&self) -> Option<&Layout> {
        self.block.layout.map(|index| &self.config.layouts[index].layout)
    }

    /// Whether it is baked for `target` now, or may be kept from the cache.
    pub fn has_target(&self, target: Target) -> bool {
        self.targets.contains(&target) || self.block.settings.targets.contains(&target)
    }

    /// The config's targets that `--target` leaves out.
    pub fn other_targets(&self) -> Vec<Target> {
        let listed = self.block.settings.targets.iter().copied();
        listed.filter(|target| !self.targets.contains(target)).collect()
    }

    /// Splits `targets` into groups with the same macros, route and debug information, so that one job serves each.
    pub fn groups(&self, targets: &[Target]) -> Vec<Vec<Target>> {
        let settings = &self.block.settings;
        let text =
            |target| (&settings.defines[&target], route::of(self, target), self.debug_info(target));
        let mut groups: Vec<Vec<Target>> = Vec::new();
        for target in targets {
            match groups.iter_mut().find(|group| text(group[0]) == text(*target)) {
                Some(group) => group.push(*target),
                None => groups.push(vec![*target]),
            }
        }
        groups
    }

    fn debug_info(&self, target: Target) -> DebugInfo {
        match self.config.profile {
            Profile { symbols: true, .. } if target == Target::Dxil => DebugInfo::Apart,
            Profile { debug: true, .. } => DebugInfo::Embedded,
            _ => DebugInfo::None,
        }
    }

    fn source(&self, variant: VariantNumber, target: Target) -> Source {
        let mut defines = self.block.settings.defines[&target].clone();
        self.block.variants.define(variant, &mut defines);
        Source {
            path: self.path.clone(),
            language: self.language.unwrap_or_default(),
            include: self.block.settings.include.clone(),
            include_once: self.block.settings.include_once,
            defines,
        }
    }

    fn front_end(&self, dxc: Option<&Dxc>) -> FrontEnd {
        let (settings, dxc) = (&self.block.settings, dxc.filter(|_| self.may_use_dxc()));
        let options = FrontOptions {
            values: settings.values.only(self.language_info().keys),
            dxc: dxc.map(|dxc| dxc.path.clone()),
            debug: self.config.profile.debug,
            ..FrontOptions::default()
        };
        FrontEnd { options, dxc_hash: dxc.map(|dxc| dxc.hash) }
    }

    /// `front`, on the route of the job that has this target.
    fn routed(&self, front: &FrontEnd, target: Target) -> FrontEnd {
        let (mut front, profile) = (front.clone(), &self.config.profile);
        let debug = self.debug_info(target) != DebugInfo::None;
        front.options.debug = debug;
        if front.options.dxc.is_some() {
            front.options.route = route::of(self, target);
            let (optimize, strip) = (profile.optimize, profile.strip);
            front.options.direct = DirectOptions { optimize, debug, strip };
        }
        front
    }
}

impl Unit<'_> {
    pub fn label(&self) -> String {
        format!("{}:{}", self.shader.name, self.entry.name)
    }

    pub fn describe(&self, variant: VariantNumber) -> String {
        let values = named_choices(&self.shader.block.variants.space.axes, variant).into_iter();
        values.fold(self.label(), |label, (axis, value)| format!("{label} {axis}={value}"))
    }

    pub fn job_name(&self, variant: VariantNumber, job: &Job) -> JobName<'_> {
        let values = named_choices(&self.shader.block.variants.space.axes, variant);
        (&self.shader.name, &self.entry.name, values, job.emits[0].options.target.name())
    }

    /// Jobs are made as they are needed, since a project may have hundreds of thousands.
    pub fn job(&self, variant: VariantNumber, group: &[Target]) -> Job {
        let PlannedShader { config, block, .. } = self.shader;
        let emit = |&target: &Target| {
            let metallib = self.metallib.clone().filter(|_| target == Target::Msl);
            let options = EmitOptions {
                target,
                values: block.settings.values.only(TargetInfo::of(target).keys),
                layout: self.shader.layout().cloned().unwrap_or_default(),
                strip: config.profile.strip,
                debug: self.shader.debug_info(target),
                flip_y: block.settings.flip_y.contains(&target),
                preset: block.settings.preset,
                preset_gets_library: block.settings.preset.is_some() && metallib.is_some(),
            };
            Emit { options, link: None, metallib }
        };
        Job {
            source: self.shader.source(variant, group[0]),
            entry: self.entry.clone(),
            front: self.shader.routed(&self.front, group[0]),
            optimise: OptimiseOptions {
                optimize: config.profile.optimize,
                constants: block.variants.constant_values(variant),
            },
            emits: group.iter().map(emit).collect(),
        }
    }
}
