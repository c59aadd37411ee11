//! Changes to finished DXIL, whoever wrote it.

use bake_dxil::read::Container;

use crate::diagnostic::{Result, fail};
use crate::{Artifact, Diagnostic, Symbols};

pub(crate) fn move_symbols_out(artifact: &mut Artifact) {
    let Some(mut container) = Container::read(&artifact.code) else { return };
    if let Some(bake_dxil::Symbols { name, pdb }) = container.take_symbols() {
        (artifact.code, artifact.symbols) = (container.signed(), Some(Symbols { name, pdb }));
    }
}

fn read(bytes: &[u8]) -> Result<Container<'_>> {
    Ok(Container::read(bytes).ok_or(Diagnostic::internal("cannot read a container"))?)
}

/// The container with a serialised root signature among its parts.
pub fn with_root_signature(code: &[u8], signature: &[u8]) -> Result<Vec<u8>> {
    let mut container = read(code)?;
    if container.has_root_signature() {
        let help = "remove it, or give this shader `dxil.root_signature = false`";
        return fail("the source has a root signature of its own", help);
    }
    container.add_root_signature(&read(signature)?);
    Ok(container.signed())
}
