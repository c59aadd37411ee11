//! The high-level module that `dxc -fcgl` gives. It still has all that the source declares.

use bake_interface::{Count, RegisterClass};

use super::bitcode::{self, Function, Module};
use super::declared::{Annotations, records};
use super::error::Result;

pub struct Source(pub(super) Module);

impl Source {
    pub fn parse(bitcode: &[u8]) -> Result<Self> {
        bitcode::parse(bitcode).map(Self)
    }

    /// The name and class of each unsized array with no register.
    pub fn unsized_without_register(&self) -> Result<Vec<(String, RegisterClass)>> {
        let mut all = records(&self.0)?;
        all.retain(|record| record.count == Count::Unsized && record.index.is_none());
        Ok(all.into_iter().map(|record| (record.name, record.view.class)).collect())
    }

    /// Each semantic in its structures and parameters, and whether it is that of a column-major matrix.
    pub fn matrix_orders(&self) -> Vec<(String, bool)> {
        let fields = Annotations::new(&self.0).all_fields().into_iter();
        let orders = fields.filter_map(|field| {
            Some((field.semantic()?.into(), field.matrix().is_some_and(|it| !it.row_major)))
        });
        orders.collect()
    }

    pub fn has_waves_and_loops(&self) -> bool {
        // The blocks stand in the order of the source, so only a loop branches back.
        let has_loop = |function: &Function| {
            let targets = |block| self.0.exit(function, block).operation.targets();
            (0..function.blocks.len()).any(|block| targets(block).iter().any(|&to| to <= block))
        };
        self.0.attribute("dx.wave-sensitive").is_some() && self.0.functions.iter().any(has_loop)
    }
}
