//! Runs a pipeline that tessellates. Vulkan's tessellator chooses the points, and Metal's evaluation
//! stage runs at those same points. Both runs also say what their tessellator was told.

use bake_interface::{Domain, Stage, Target};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, unsupported};
use crate::number::Encoding;
use crate::plan::tessellation::{OnMetal, OnVulkan};
use crate::{Data, Number, Outcome, Output, Runner, Shader};

const LARGEST_FACTOR: f64 = 64.0;

/// A place at which an evaluation stage runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DomainPoint {
    /// Its patch, counted through all the instances of the draw.
    pub patch: u32,
    /// Its u, v and w in that patch.
    pub coordinates: [f32; 3],
}

/// A patch that is not discarded, with its edges' factors and then its inside's.
type Drawn = (u32, Vec<f64>);

/// The number of edge factors, and of inside factors.
fn factor_counts(is_quad: bool) -> [usize; 2] {
    if is_quad { [4, 2] } else { [3, 1] }
}

impl Runner {
    /// Runs a vertex, a control and an evaluation shader together. The outputs are the last one's at
    /// each point, with `patches drawn` and their `factors` and `segments`. A run of SPIR-V gives
    /// [`Outcome::points`], which a run of MSL takes as [`Data::points`].
    pub fn run_tessellation(&mut self, stages: [&Shader; 3], data: &Data) -> Result<Outcome> {
        if stages.map(|it| it.reflection.stage)
            != [Stage::Vertex, Stage::TessControl, Stage::TessEval]
        {
            return Err(Error::Input("a pipeline is a vertex, a hull and a domain shader".into()));
        }
        let (mut outcome, drawn) = match stages.map(|it| it.reflection.target) {
            [Target::Spirv, Target::Spirv, Target::Spirv] => {
                self.tessellate_on_vulkan(stages, data)?
            }
            [Target::Msl, Target::Msl, Target::Msl] => self.tessellate_on_metal(stages, data)?,
            _ => return unsupported("a whole pipeline that is not SPIR-V or MSL"),
        };
        let factors = || drawn.iter().flat_map(|it| &it.1);
        for (name, values) in [
            ("patches drawn", drawn.iter().map(|it| Number::Integer(it.0.into())).collect()),
            ("factors", factors().map(|&it| Number::Float(it)).collect()),
            ("segments", Vec::from_iter(factors().map(|it| Number::Integer(it.ceil() as i128)))),
        ] {
            let output = Output { written: !values.is_empty(), values, ..Output::default() };
            outcome.outputs.insert(name.into(), output);
        }
        Ok(outcome)
    }

    /// An evaluation stage cannot tell its instance. So the draw is run with one more instance each
    /// time, and the points that a run adds are those of its last.
    fn tessellate_on_vulkan(
        &self,
        stages: [&Shader; 3],
        data: &Data,
    ) -> Result<(Outcome, Vec<Drawn>)> {
        let (mut outcome, mut points, mut drawn) =
            (Outcome::default(), Vec::new(), Vec::<Drawn>::new());
        for instance in 0..data.instances {
            let data = Data { instances: instance + 1, ..data.clone() };
            let OnVulkan { plan, patches, first_added, is_quad } = OnVulkan::new(stages, &data)?;
            outcome = plan.outcome(&self.gpu.execute(&plan.job, self.options.timeout)?);
            let [places, outer, inner] = [0, 1, 2].map(|row| {
                let output = outcome.outputs.remove(&format!("location {}", first_added + row));
                Vec::from_iter(output.iter().flat_map(|it| &it.values).map(|it| it.as_f64()))
            });
            if places.len() / 4 + 3 > patches.room() {
                return unsupported("patches with too many triangles to capture");
            }
            let [edges, inside] = factor_counts(is_quad);
            for (index, &[u, v, w, primitive]) in
                places.as_chunks().0.iter().enumerate().skip(points.len())
            {
                let patch = instance * patches.in_instance + primitive as u32;
                points.push(DomainPoint { patch, coordinates: [u, v, w].map(|it| it as f32) });
                if drawn.last().is_none_or(|last| last.0 != patch) {
                    let levels =
                        outer[4 * index..][..edges].iter().chain(&inner[4 * index..][..inside]);
                    let factor = |&it: &f64| if it > 1.0 { it.min(LARGEST_FACTOR) } else { 1.0 };
                    drawn.push((patch, levels.map(factor).collect()));
                }
            }
        }
        Ok((Outcome { points, ..outcome }, drawn))
    }

    fn tessellate_on_metal(
        &mut self,
        stages: [&Shader; 3],
        data: &Data,
    ) -> Result<(Outcome, Vec<Drawn>)> {
        let OnMetal { plan, passes, patches, factors } = OnMetal::new(stages, data)?;
        if data.points.iter().any(|point| point.patch >= patches.in_all) {
            return Err(Error::Input("a point is in a patch that the draw does not have".into()));
        }
        let buffers = self.metal.execute(&plan.job, &passes)?;
        let tessellator = stages[2].reflection.tessellation.as_ref().and_then(|it| it.tessellator);
        let [edges, inside] =
            factor_counts(tessellator.is_some_and(|it| it.domain == Domain::Quad));
        let half = Encoding::from(bake_interface::Scalar::F16);
        // Metal reads them with no gaps, whatever stride the reflection gives.
        let each = buffers[factors.0].chunks_exact(2 * (edges + inside));
        let all =
            each.map(|bytes| Vec::from_iter(bytes.chunks(2).map(|it| half.read(it).as_f64())));
        let is_drawn = |(_, factors): &Drawn| factors[..edges].iter().all(|&it| it > 0.0);
        Ok((plan.outcome(&buffers), (0..patches.in_all).zip(all).filter(is_drawn).collect()))
    }
}
