//! What geometry and tessellation shaders need around them.

use ash::vk::{PrimitiveTopology as Topology, ShaderStageFlags as Flags};
use rspirv::binary::Assemble;
use rspirv::dr::Module;
use rspirv::spirv::{BuiltIn, ExecutionMode as Mode, StorageClass};

use super::Planner;
use crate::Number;
use crate::error::{Error, Result, unsupported};
use crate::job::{Draw, Source, Stage, Work};
use crate::spirv::partners::{self, Feed};
use crate::spirv::{self, Interface, Slot};

const MOST_CONTROL_POINTS: u32 = 32;
const MOST_PRIMITIVES: u32 = 256;
/// What a patch can become at level 16.
pub(super) const MOST_VERTICES: usize = 2048;

/// What a geometry shader can take, with its corners.
pub(super) const PRIMITIVES: [(Mode, Topology, u32); 5] = [
    (Mode::InputPoints, Topology::POINT_LIST, 1),
    (Mode::InputLines, Topology::LINE_LIST, 2),
    (Mode::Triangles, Topology::TRIANGLE_LIST, 3),
    (Mode::InputLinesAdjacency, Topology::LINE_LIST_WITH_ADJACENCY, 4),
    (Mode::InputTrianglesAdjacency, Topology::TRIANGLE_LIST_WITH_ADJACENCY, 6),
];

const DOMAINS: [Mode; 3] = [Mode::Triangles, Mode::Quads, Mode::Isolines];
const SPACINGS: [Mode; 3] =
    [Mode::SpacingEqual, Mode::SpacingFractionalEven, Mode::SpacingFractionalOdd];
const ORDERS: [Mode; 2] = [Mode::VertexOrderCw, Mode::VertexOrderCcw];

/// The first mode of each kind that the module has none of.
pub(super) fn missing_modes(module: &Module) -> Vec<Mode> {
    let lacks = |modes: &&[Mode]| modes.iter().all(|&mode| spirv::mode(module, mode).is_none());
    [&DOMAINS[..], &SPACINGS, &ORDERS].into_iter().filter(lacks).map(|modes| modes[0]).collect()
}

fn inputs(module: &Module) -> Result<Interface> {
    spirv::interface(module, StorageClass::Input)
}

impl Planner<'_> {
    pub(super) fn geometry(&mut self, mut module: Module) -> Result<(Vec<Stage>, Work)> {
        let (_, topology, corners) = PRIMITIVES
            .into_iter()
            .find(|&(mode, ..)| spirv::mode(&module, mode).is_some())
            .ok_or_else(|| Error::Input("the geometry shader has no input primitive".into()))?;
        let mut draw = self.draw_primitives(Source::Primitives(topology), corners)?;
        let partner =
            partners::vertex(&self.feeds(inputs(&module)?, self.data.primitives, corners)?)?;

        // Strips are captured as lists, which are up to three times as long.
        let count = |mode| spirv::mode(&module, mode).unwrap_or(1).max(1) as usize;
        let each = count(Mode::OutputVertices).saturating_mul(3 * count(Mode::Invocations));
        let most = each.saturating_mul(self.data.primitives as usize);
        draw.capture = self.capture_outputs(&mut module, most)?;
        let own = self.own_stage(Flags::GEOMETRY, module.assemble())?;
        Ok((vec![Stage::generated(Flags::VERTEX, partner), own], Work::Draw(draw)))
    }

    pub(super) fn hull(&mut self, module: Module) -> Result<(Vec<Stage>, Work)> {
        let after = partners::domain(&missing_modes(&module))?;
        let module = self.tap_outputs(module, None)?;
        let (mut stages, draw) = self.feed_hull(&module)?;
        stages.push(Stage::generated(Flags::TESSELLATION_EVALUATION, after));
        Ok((stages, Work::Draw(draw)))
    }

    /// This hull shader as the first half of a pair, with its bindings moved by `distance`.
    pub(super) fn before_domain(&self, distance: u32) -> Result<(Vec<Stage>, Draw)> {
        self.check_inputs_known()?;
        let mut module = spirv::parse(&self.program.spirv)?;
        spirv::shift_bindings(&mut module, distance);
        self.feed_hull(&module)
    }

    fn feed_hull(&self, module: &Module) -> Result<(Vec<Stage>, Draw)> {
        let usual = spirv::mode(module, Mode::OutputVertices).unwrap_or(3);
        let points = self.control_points(module, usual)?;
        let draw = self.draw_primitives(Source::Patches(points), points)?;
        let before =
            partners::vertex(&self.feeds(inputs(module)?, self.data.primitives, points)?)?;
        let own = self.own_stage(Flags::TESSELLATION_CONTROL, module.assemble())?;
        Ok((vec![Stage::generated(Flags::VERTEX, before), own], draw))
    }

    pub(super) fn domain(&mut self, mut module: Module) -> Result<(Vec<Stage>, Work)> {
        let (mut stages, mut draw) = match self.earlier.take() {
            Some(real) => real,
            None => self.feed_domain(&mut module)?,
        };
        let most = MOST_VERTICES * self.data.primitives as usize;
        draw.capture = self.capture_outputs(&mut module, most)?;
        stages.push(self.own_stage(Flags::TESSELLATION_EVALUATION, module.assemble())?);
        Ok((stages, Work::Draw(draw)))
    }

    /// In DXIL only a hull shader has the spacing, the winding and the point mode. So alone, every
    /// domain shader gets equally spaced points.
    fn feed_domain(&self, module: &mut Module) -> Result<(Vec<Stage>, Draw)> {
        let dropped = [&SPACINGS[..], &ORDERS, &[Mode::PointMode, Mode::OutputVertices]].concat();
        spirv::remove_modes(module, &dropped);
        let modes = [missing_modes(module), vec![Mode::PointMode]].concat();
        let usual = [(Mode::Quads, 4), (Mode::Isolines, 2)]
            .into_iter()
            .find_map(|(mode, corners)| spirv::mode(module, mode).map(|_| corners));
        let points = self.control_points(module, usual.unwrap_or(3))?;

        let mut feeds = self.feeds(inputs(module)?, 1, points)?;
        for (builtin, usual) in
            [(BuiltIn::TessLevelOuter, &[2., 3., 4., 5.][..]), (BuiltIn::TessLevelInner, &[4., 3.])]
        {
            let name = format!("{builtin:?}");
            let level = |(lane, &usual)| {
                vec![self.given_input(&name, 0, lane).unwrap_or(Number::Float(usual))]
            };
            let slot = Slot { builtin: Some(builtin), width: 1, patch: true, ..Slot::position() };
            feeds.push((slot, (0..).zip(usual).map(level).collect()));
        }
        let stages = vec![
            Stage::generated(Flags::VERTEX, partners::vertex(&[])?),
            Stage::generated(Flags::TESSELLATION_CONTROL, partners::hull(&feeds, points, &modes)?),
        ];
        Ok((stages, self.draw_primitives(Source::Patches(1), 1)?))
    }

    /// GLSL does not say how many it wants, so it gets the most, unless it asks how many it got.
    fn control_points(&self, module: &Module, usual: u32) -> Result<u32> {
        let inputs = inputs(module)?;
        let lengths = inputs.slots.iter().chain(&inputs.builtins).filter_map(|it| it.vertices);
        let declared = lengths.max().filter(|&length| length < MOST_CONTROL_POINTS);
        let guess = if inputs.uses(BuiltIn::PatchVertices) { usual } else { MOST_CONTROL_POINTS };
        match self.data.patch_vertices.or(declared).unwrap_or(guess) {
            points @ 1..=MOST_CONTROL_POINTS => Ok(points),
            _ => Err(Error::Input(format!("`patch_vertices` must be 1 to {MOST_CONTROL_POINTS}"))),
        }
    }

    pub(super) fn draw_primitives(&self, source: Source, corners: u32) -> Result<Draw> {
        if !(1..=MOST_PRIMITIVES).contains(&self.data.primitives) {
            return Err(Error::Input(format!("`primitives` must be 1 to {MOST_PRIMITIVES}")));
        }
        let vertices = 0..corners * self.data.primitives;
        Ok(Draw { source, vertices, instances: 0..1, ..Draw::default() })
    }

    /// What the stage before must write, for this many primitives of this many corners.
    pub(super) fn feeds(
        &self,
        inputs: Interface,
        primitives: u32,
        corners: u32,
    ) -> Result<Vec<Feed>> {
        if inputs.has_distances() {
            return unsupported("a shader that reads clip or cull distances");
        }
        let builtins = inputs.builtins.into_iter().filter(|it| it.used && it.vertices.is_some());
        // Seeded values must not depend on a patch's size, which two bakes may guess differently.
        let step = if self.data.inputs.is_empty() { MOST_CONTROL_POINTS } else { corners };
        let feed = |slot: Slot| {
            let count = if slot.patch { 1 } else { primitives * corners };
            let key = |vertex| vertex / corners * step + vertex % corners;
            let values = (0..count).map(|vertex| self.slot_values(&slot, key(vertex))).collect();
            (slot, values)
        };
        Ok(builtins.chain(inputs.slots).map(feed).collect())
    }
}
