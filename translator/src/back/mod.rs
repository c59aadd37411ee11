//! The three back ends. Each asks `place` where things go, and spells that out.

pub mod dxil;
pub mod msl;
mod msl_names;
mod msl_support;
mod msl_text;
mod reflection;
pub mod spirv;

use crate::emit::{Resources, Shader};
use crate::place::{Bound, tables};
use crate::reflect::{DeclaredPushConstants, DeclaredResource};

impl<'a> Shader<'a> {
    /// The declared resources that stay bound, by set and binding.
    fn bound(&self, resources: &Resources) -> Vec<Bound<'a>> {
        let bound =
            self.declared().iter().filter(|each| !tables::holds(&self.options.layout, each));
        let describe = |declared: &'a DeclaredResource| Bound {
            declared,
            used: resources.used.contains(&declared.variable),
            beside_table: resources.tables.sets.contains(&declared.resource.set),
        };
        bound.map(describe).collect()
    }

    /// The push constants that the code reads.
    fn push_constants(&self) -> Option<&'a DeclaredPushConstants> {
        self.known.declared.push_constants.iter().find(|each| self.has(each.variable))
    }

    fn shader_record(&self) -> Option<&'a DeclaredPushConstants> {
        self.known.declared.shader_records.iter().find(|each| self.has(each.variable))
    }
}
