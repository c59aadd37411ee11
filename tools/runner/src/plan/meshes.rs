//! What task and mesh shaders need around them.

use ash::vk::ShaderStageFlags as Flags;
use rspirv::binary::Assemble;
use rspirv::dr::Module;
use rspirv::spirv::StorageClass;

use super::Planner;
use super::seeded::Given;
use crate::error::Result;
use crate::job::{Draw, Source, Stage, Work};
use crate::number::{Encoding, Kind};
use crate::spirv::{Shape, Types, partners};

impl Planner<'_> {
    pub(super) fn meshes(&mut self, module: Module) -> Result<(Vec<Stage>, Work)> {
        let mut groups = self.groups();
        let payload = Types::new(&module).first(StorageClass::TaskPayloadWorkgroupEXT)?;
        let words = self.tap_outputs(module, Some(groups))?.assemble();
        let stages = if self.reflection.stage == bake_interface::Stage::Task {
            let after = Stage::generated(Flags::MESH_EXT, partners::mesh()?);
            vec![self.own_stage(Flags::TASK_EXT, words)?, after]
        } else if let Some(shape) = payload {
            let given = &mut Given::new(&self.data.payload);
            let before = partners::task(groups, &shape, &self.payload(&shape, 0, given))?;
            groups = [1; 3];
            vec![Stage::generated(Flags::TASK_EXT, before), self.own_stage(Flags::MESH_EXT, words)?]
        } else {
            vec![self.own_stage(Flags::MESH_EXT, words)?]
        };
        Ok((stages, Work::Draw(Draw { source: Source::Groups(groups), ..Draw::default() })))
    }

    /// The bits of one payload. Its integers are 0 or 1, since DXIL's may stand for booleans.
    pub(super) fn payload(&self, shape: &Shape, index: u32, given: &mut Given) -> Vec<u32> {
        let mut seeded = self.seeded(("payload", index));
        let word = |encoding: Encoding| {
            let kind = if encoding.is_integer() { Kind::Bool } else { Kind::Float };
            encoding.bits(given.or(seeded.number(Encoding { kind, size: 4 }))) as u32
        };
        shape.encodings().into_iter().map(word).collect()
    }
}
