//! Plans a run of DXIL on Direct3D 12. The data and the outputs' names are those of a Vulkan run.

mod partner;
mod root;
mod signature;
mod stages;

use super::{Plan, Planner, Watch};
use crate::error::{Result, unsupported};
use crate::job::direct3d::Pass;
use crate::shader::Program;
use crate::{Data, Shader};

impl Plan {
    /// Runs one shader, or a domain shader with the hull shader before it.
    pub fn direct3d(hull: Option<&Shader>, last: &Shader, data: &Data) -> Result<(Self, Pass)> {
        let program = Program::default();
        let parts = hull.map(|hull| super::split_data([&hull.reflection, &last.reflection], data));
        let parts = parts.transpose()?;
        let own_data = parts.as_ref().map_or(data, |[_, own]| own);
        let mut planner = Planner::new(&last.reflection, &program, own_data);
        let mut root = root::Root::default();
        planner.fill_root(&mut root)?;

        let mut fed_patches = None;
        if let Some((hull, [hull_data, _])) = hull.zip(parts.as_ref()) {
            let mut earlier = Planner::new(&hull.reflection, &program, hull_data);
            earlier.job = planner.job;
            earlier.fill_root(&mut root)?;
            fed_patches = Some(earlier.feed_patches(hull)?);
            planner.watches.extend(earlier.watches.into_iter().map(Watch::of_hull));
            planner.job = earlier.job;
        }
        let stages::Staged { work, partner, attributes, captured } =
            planner.stage(last, fed_patches)?;
        let stages =
            hull.into_iter().chain([last]).map(|it| (it.reflection.stage, it.code.clone()));
        let pass = Pass {
            stages: stages.collect(),
            partner,
            root_signature: root.bytes(!captured.is_empty()),
            arguments: root.arguments,
            resources: root.resources,
            samplers: root.samplers,
            attributes,
            captured,
            work,
        };
        Ok((planner.into_plan(), pass))
    }
}

impl Planner<'_> {
    fn fill_root(&mut self, root: &mut root::Root) -> Result<()> {
        let model = &self.reflection.host.version;
        if model != "6.0" {
            return unsupported(format!("shader model {model} on vkd3d, which has only 6.0"));
        }
        self.check_inputs_known()?;
        self.constants()?;
        self.fill()?;
        if self.job.images.iter().any(|image| image.samples > 1) {
            return unsupported("a multisampled image on Direct3D 12");
        }
        root.add_stage(self)
    }
}
