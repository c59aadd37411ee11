//! A bake whose jobs are looked at before they are published.

use super::{Ran, Round, Scope, Session};
use crate::report::{Reporter, Status};

impl Session {
    /// As [`Self::bake`], but it fails if a file changes under it, and does not start again.
    pub(crate) fn bake_and_look(
        &mut self,
        reporter: &Reporter,
        look: impl FnOnce(&Ran) + Send,
    ) -> Result<Round, Status> {
        let finish = |ran: Ran| {
            look(&ran);
            ran.publish_all()
        };
        self.round(Scope::All, reporter, |_| Ok(()), |project| project.run(finish))
    }
}
