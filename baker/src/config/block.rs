//! All that is said of a shader: by its `[[shader]]` block, and the `[[settings]]` that match its file.

use std::sync::Arc;

use bake_interface::{Language, Stage};
use bake_translator::Entry;

use super::budget::{Budget, ProjectBudget};
use super::layout::NamedLayout;
use super::mistake::{Mistake, Result, Span};
use super::overrides::Overrides;
use super::settings::Settings;
use super::shader::Written;
use super::variants::Variants;

#[derive(Clone)]
pub struct Block {
    /// The `[[shader]]` block.
    pub written: Arc<Written>,
    pub path_span: Span,
    /// It may have placeholders.
    pub name: Option<String>,
    pub language: Option<Language>,
    pub stage: Option<Stage>,
    /// Empty if the entry points are to be found in the source.
    pub entries: Vec<Entry>,
    pub variants: Variants,
    /// An index into the project's layouts.
    pub layout: Option<usize>,
    pub settings: Settings,
    /// The `defines` that its blocks state, as opposed to the project's.
    pub own_macros: Vec<String>,
    pub budget: Budget,
    pub project_budget: Arc<ProjectBudget>,
}

impl Block {
    /// A mistake that points at the block's `path`.
    pub fn mistake(&self, message: String) -> Mistake {
        Mistake::new(&self.path_span, message)
    }

    /// `defines` are those of the command line.
    pub(super) fn merge(
        written: &Arc<Written>,
        added: &[&Written],
        mut settings: Settings,
        layouts: &[NamedLayout],
        defines: &[(String, String)],
        project_budget: Arc<ProjectBudget>,
    ) -> Result<Self> {
        let mut all = [added, &[written]].concat();
        all.sort_by_key(|block| block.order);
        for block in &all {
            settings.apply(&block.overrides)?;
        }
        settings.apply_defines(&Overrides::defining(defines));
        let entries = last(&all, |it| &it.entries).unwrap_or_default();
        let layout = last(&all, |it| &it.layout);
        if let Some((index, span)) = layout.as_ref().filter(|_| settings.preset.is_some()) {
            check_beside_preset(&layouts[*index], span)?;
        }
        let variant_keys = Vec::from_iter(all.iter().map(|block| &block.variants));
        for axis in variant_keys.iter().flat_map(|keys| &keys.macros) {
            let mut set = axis.definitions.iter().flatten().map(|(name, _)| name);
            if let Some(name) = set.find(|&name| defines.iter().any(|(other, _)| other == name)) {
                let message = format!("`-D` defines `{name}`, which is an axis");
                let help = "every value of an axis is baked, so leave that `-D` out";
                return Err(Mistake::new(&axis.span, message).with_help(help));
            }
        }
        Ok(Self {
            written: written.clone(),
            path_span: written.path_span.clone(),
            name: last(&all, |it| &it.name),
            language: last(&all, |it| &it.language),
            stage: last(&all, |it| &it.stage).filter(|_| entries.is_empty()),
            entries,
            variants: Variants::new(&variant_keys)?,
            layout: layout.map(|(index, _)| index),
            settings,
            budget: all.iter().fold(Budget::default(), |budget, block| budget.then(&block.budget)),
            project_budget,
            own_macros: all.iter().flat_map(|block| block.overrides.macros()).cloned().collect(),
        })
    }

    /// The block of shaders that fail with this mistake.
    pub(super) fn refused(&self, mistake: Mistake) -> Self {
        Self { variants: Variants::refused(mistake), ..self.clone() }
    }
}

fn last<T: Clone>(blocks: &[&Written], key: fn(&Written) -> &Option<T>) -> Option<T> {
    blocks.iter().rev().find_map(|block| key(block).clone())
}

fn check_beside_preset(NamedLayout { name, layout, .. }: &NamedLayout, span: &Span) -> Result<()> {
    if layout.sets.is_empty() && layout.places.is_empty() {
        return Ok(());
    }
    let message = format!("the layout `{name}` places resources, and so does `preset = \"sdl3\"`");
    Err(Mistake::new(span, message).with_help("SDL3 fixes every place and has no bindless sets; leave only `varyings` in the layout, or give this shader `preset = \"none\"`"))
}
