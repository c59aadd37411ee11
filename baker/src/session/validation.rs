//! Has DXC's validator judge the DXIL that bake's own writer made, before it ships.

use bake_cache::Error;
use bake_interface::{Target, Writer};
use rayon::prelude::*;

use super::execute::Finished;
use crate::job::{Chain, reflection};
use crate::plan::dxc::Dxc;

/// Fails each output that is rejected. Gives false if this DXC cannot judge them.
pub fn check(finished: &mut [Finished], chain: &Chain, dxc: &Dxc) -> Result<bool, Error> {
    let check_one = |job: &mut Finished| {
        let Some(output) = job.output_mut(Target::Dxil) else { return Ok(true) };
        let Some(stored) = &output.stored else { return Ok(true) };
        let written_by = reflection(chain.store(), &stored.reflection).and_then(|it| it.written_by);
        if written_by.is_some_and(|it| it.writer == Writer::Dxc) {
            return Ok(true);
        }
        let mut verdict = chain.validate(stored.code, (&dxc.path, dxc.hash))?;
        output.diagnostics.append(&mut verdict.diagnostics);
        output.stored.take_if(|_| verdict.value.is_none());
        Ok(verdict.value != Some(false))
    };
    finished.par_iter_mut().map(check_one).try_reduce(|| true, |one, two| Ok(one && two))
}
