//! The search for DXC, which a watcher repeats in each round.

use bake_interface::Target;
use bake_translator::Front;

use crate::job::step::Executor;
use crate::plan::PlannedShader;
use crate::plan::dxc::Dxc;
use crate::report::{Level, Message};

#[derive(Default)]
pub struct DxcSearch {
    /// `None` until a shader has needed the search.
    pub(super) found: Option<Dxc>,
    /// Whether the last search failed a shader.
    is_missing: bool,
}

impl DxcSearch {
    pub(super) fn library(&self) -> Option<&Dxc> {
        self.found.as_ref()
    }

    /// If the library has changed, the workers are restarted, because they may have loaded the old one.
    pub(super) fn search(
        &mut self,
        shaders: &[PlannedShader],
        validates: bool,
        executor: &dyn Executor,
    ) -> Result<(), Box<Message>> {
        self.is_missing = false;
        let is_needed = shaders.iter().any(PlannedShader::may_use_dxc);
        let has_dxil = shaders.iter().any(|shader| shader.targets.contains(&Target::Dxil));
        if !(is_needed || validates && has_dxil) {
            return Ok(());
        }
        let found = match Dxc::find(self.library()) {
            Err(error) if is_needed => return Err(Message::of(Level::Error, &error).into()),
            found => found.ok().flatten(),
        };
        self.is_missing = is_needed && found.is_none();
        if self.found != found {
            executor.restart();
            self.found = found;
        }
        Ok(())
    }

    pub fn is_missing(&self) -> bool {
        self.is_missing
    }

    /// Says once that a missing DXC is there now, as the next round may stop before its search.
    pub fn has_appeared(&mut self) -> bool {
        let has_appeared = self.is_missing && matches!(Front::find_dxc(), Ok(Some(_)));
        self.is_missing &= !has_appeared;
        has_appeared
    }
}
