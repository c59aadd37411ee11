//! What is done to DXIL after its job: validating it, and giving it a root signature.

use std::path::Path;

use bake_cache::Error;
use bake_cache::write::Hash;
use bake_translator::{Diagnostic, Outcome};
use serde_bytes::Bytes;

use super::step::Step;
use super::{Chain, DAMAGED, decoded};

impl Chain<'_> {
    /// Has DXC judge the container in the blob `code`. `library` is DXC's path and hash. Gives false
    /// if that DXC cannot judge it. Only a verdict in favour is kept.
    pub fn validate(&self, code: Hash, library: (&Path, Hash)) -> Result<Outcome<bool>, Error> {
        let key = self.records.key("validate", (code, library.1));
        if self.records.get(&key) == Some(true) {
            return Ok(Outcome { value: Some(true), diagnostics: Vec::new() });
        }
        let Some(container) = self.records.store.blob(&code) else {
            return Ok(Outcome::failed(Diagnostic::error(DAMAGED)));
        };
        let step = Step::Validate { dxc: library.0.into(), container: container.into() };
        let verdict: Outcome<bool> = match (self.run_step)(&step) {
            Ok(reply) => decoded(reply.outcome),
            Err(crash) => Outcome::failed(crash.of("DXC's validator")),
        };
        if verdict.value == Some(true) {
            self.records.put(key, &true, &[])?;
        }
        Ok(verdict)
    }

    /// Gives the blob that holds `code` with this serialised root signature.
    pub fn add_root_signature(&self, code: Hash, signature: &[u8]) -> Result<Outcome<Hash>, Error> {
        let (records, store) = (&self.records, self.records.store);
        let key = records.key("root signature", (code, Bytes::new(signature)));
        let known = records.get(&key).filter(|hash| store.has_blob(hash));
        if known.is_some() {
            return Ok(Outcome { value: known, diagnostics: Vec::new() });
        }
        let container = store.blob(&code).ok_or_else(|| Diagnostic::error(DAMAGED).into());
        let hash =
            match container.and_then(|it| bake_translator::with_root_signature(&it, signature)) {
                Ok(container) => store.put_blob(&container)?,
                Err(error) => return Ok(Outcome::failed(*error)),
            };
        records.put(key, &hash, &[hash])?;
        Ok(Outcome { value: Some(hash), diagnostics: Vec::new() })
    }
}
