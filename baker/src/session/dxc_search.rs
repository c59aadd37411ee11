//! The search for DXC, which a watcher repeats in each round.

use crate::job::step::Executor;
use crate::plan::PlannedShader;
use crate::plan::dxc::Dxc;
use crate::report::{Level, Message, Reporter};

#[derive(Default)]
pub struct DxcSearch {
    /// `None` until a shader has needed the search.
    pub(super) found: Option<Option<Dxc>>,
    /// What `compiler = "auto"` said of its choice.
    pub(super) note: Option<String>,
    /// Whether `compiler = "auto"` fell back on the built-in compiler.
    pub fell_back: bool,
}

impl DxcSearch {
    pub(super) fn library(&self) -> Option<&Dxc> {
        self.found.as_ref()?.as_ref()
    }

    /// If the library has changed, the workers are restarted, because they may have loaded the old one.
    pub(super) fn search(
        &mut self,
        shaders: &[PlannedShader],
        executor: &dyn Executor,
        reporter: &Reporter,
    ) -> Result<(), Box<Message>> {
        let mut users = shaders.iter().filter(|shader| shader.may_use_dxc()).peekable();
        if users.peek().is_none() {
            return Ok(());
        }
        let found = Dxc::find(self.library()).map_err(|error| Message::of(Level::Error, &error))?;
        if self.found.as_ref() == Some(&found) {
            return Ok(());
        }
        executor.restart();
        self.note = None;
        if users.any(|shader| shader.block.settings.compiler() == "auto") {
            self.fell_back = found.is_none();
            let note = self.note.insert(match &found {
                Some(dxc) => format!("HLSL is compiled by DXC, from {}", dxc.path.display()),
                None => {
                    "DXC was not found, so HLSL goes to the built-in compiler, which knows less \
                         of it; set BAKE_DXC to the dxcompiler library"
                        .into()
                }
            });
            reporter.note(&*note);
        }
        self.found = Some(found);
        Ok(())
    }
}
