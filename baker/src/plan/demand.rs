//! Which of each entry point's variants a round bakes.

use std::collections::{BTreeSet, HashMap, HashSet};

use bake_cache::write::{Axis, EntryPoint, Hash, Use, VariantNumber, find_entry, variant_number};
use bake_interface::Target;

use super::{PlannedShader, Used};
use crate::config::{MAX_LISTED, Mistake, Variants};

/// What a command line asks for.
#[derive(Default)]
pub struct Demand {
    pub breadth: Breadth,
    /// Whether a shader's every variant is baked all the same, if they can be listed.
    pub prefers_all: bool,
    pub used: Used,
    /// Axes and values that take the place of the defaults.
    pub values: Vec<(String, String)>,
}

/// What is baked beside the variants that logs and games name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Breadth {
    #[default]
    All,
    /// Each entry point's default variant.
    Defaults,
    Nothing,
}

/// What one round bakes.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub demand: &'a Demand,
    /// Whether it leaves out all that only the command line asks for.
    pub is_urgent: bool,
    pub requests: &'a Requests,
    /// The index that the round adds to, sorted by name and entry. Empty if it replaces it.
    pub published: &'a [EntryPoint<Hash>],
    /// The layouts whose root signatures are embedded.
    pub signed_layouts: &'a HashSet<usize>,
}

/// The variants that games ask for, by shader name.
pub type Requests = HashMap<String, Vec<Use>>;

/// The variants of one entry point, before its partners add any.
#[derive(Default)]
pub(super) struct Chosen {
    pub variants: Vec<VariantNumber>,
    pub is_partial: bool,
    /// The lines of the logs that name one of them.
    pub lines: Vec<usize>,
}

impl Wanted<'_> {
    /// The variants in which to look for a shader's entry points. There is at least one.
    pub(super) fn probes(&self, shader: &PlannedShader) -> Result<Vec<VariantNumber>, Mistake> {
        let (variants, used) = (&shader.block.variants, &self.demand.used);
        if let Some(all) = self.all(shader)? {
            return Ok(all.into());
        }
        let named = used.named(&shader.name, None, &variants.space);
        let named = named.map_err(|line| too_many(shader, line))?.variants;
        let first = named.first().filter(|_| self.demand.breadth == Breadth::Nothing);
        Ok(vec![first.copied().unwrap_or_else(|| self.default(variants))])
    }

    /// Those in which to look next, if the `probes` do not compile.
    pub(super) fn other_probes(&self, shader: &PlannedShader) -> Vec<VariantNumber> {
        let space = &shader.block.variants.space;
        let mut all =
            self.demand.used.named(&shader.name, None, space).unwrap_or_default().variants;
        all.extend(self.requested(shader, None));
        Vec::from_iter(all)
    }

    /// The variants that games ask of one entry point, or of any.
    fn requested(&self, shader: &PlannedShader, entry: Option<&str>) -> Vec<VariantNumber> {
        let space = &shader.block.variants.space;
        let requests = self.requests.get(&shader.name).into_iter().flatten();
        let requests = requests.filter(|it| entry.is_none_or(|entry| it.entry == entry));
        requests.filter_map(|it| it.number(&space.axes)).filter(|&it| space.keeps(it)).collect()
    }

    fn default(&self, Variants { space, default, .. }: &Variants) -> VariantNumber {
        if self.demand.values.is_empty() {
            return *default;
        }
        let choice = |axis: &Axis| {
            axis.choice(&self.demand.values.iter().find(|(name, _)| *name == axis.name)?.1)
        };
        let first = space.first(space.axes.iter().map(choice).collect());
        first.map_or(*default, |choices| variant_number(&space.axes, choices.into_iter()))
    }

    /// `probes` must have succeeded.
    pub(super) fn choose(&self, shader: &PlannedShader, entry: &str) -> Chosen {
        let (variants, name) = (&shader.block.variants, &*shader.name);
        let named = self.demand.used.named(name, Some(entry), &variants.space).unwrap_or_default();
        if let Ok(Some(all)) = self.all(shader) {
            return Chosen { variants: all.into(), is_partial: false, lines: named.lines };
        }
        let mut chosen = BTreeSet::new();
        if !self.is_urgent {
            chosen = named.variants;
            chosen
                .extend((self.demand.breadth == Breadth::Defaults).then(|| self.default(variants)));
        }
        chosen.extend(self.requested(shader, Some(entry)));
        Chosen { variants: Vec::from_iter(chosen), is_partial: true, lines: named.lines }
    }

    /// All the shader's variants, if all are to be baked.
    fn all<'s>(&self, shader: &'s PlannedShader) -> Result<Option<&'s [VariantNumber]>, Mistake> {
        let (block, Demand { breadth, prefers_all, .. }) = (&shader.block, self.demand);
        let layout_is_signed = block.layout.is_some_and(|it| self.signed_layouts.contains(&it));
        if layout_is_signed && block.settings.targets.contains(&Target::Dxil) {
            let help = "an embedded root signature follows from every variant; turn `dxil.root_signature` off, and make it with the loader";
            return block.variants.all().map(Some).map_err(|mistake| mistake.with_help(help));
        }
        match (breadth, prefers_all) {
            (Breadth::All, _) => block.variants.all().map(Some),
            (_, true) => Ok(block.variants.all().ok()),
            (_, false) => Ok(None),
        }
    }

    /// The variants of an entry point that are in the index already.
    pub(super) fn known(&self, shader: &PlannedShader, entry: &str) -> Vec<VariantNumber> {
        let known = find_entry(self.published, &shader.name, entry);
        let known = known.filter(|known| known.axes == shader.block.variants.space.axes);
        let list = known.and_then(|known| known.targets.first());
        list.iter().flat_map(|list| &list.variants).map(|&(variant, _)| variant).collect()
    }
}

fn too_many(shader: &PlannedShader, line: &str) -> Mistake {
    let message =
        format!("with {line}, the logs name more than {MAX_LISTED} variants of `{}`", shader.name);
    let help = "a line stands for every value of an axis that it leaves out; give them all, or record a new log";
    shader.block.mistake(message).with_help(help)
}
