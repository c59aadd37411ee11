//! Step 5, for `metallib = true`: an output's MSL text gives way to a Metal library.

use bake_cache::Error;
use bake_cache::write::Hash;
use bake_interface::Metallib;
use bake_translator::{Diagnostic, Outcome};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::records::Records;
use super::step::{RunStep, Step};
use super::{Chain, DAMAGED, MayRun, OutputResult, Stored};
use crate::metal::{self, Call, Sdk};

/// Apple's compiler, as one round found it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MetalCompiler {
    sdk: Sdk,
    version: Outcome<String>,
}

impl MetalCompiler {
    pub(super) fn find(sdk: Sdk, run_step: &RunStep) -> Self {
        let Outcome { value, diagnostics } = call(run_step, Call::Version { sdk });
        let value = value.map(|text| String::from_utf8_lossy(&text).into());
        Self { sdk, version: Outcome { value, diagnostics } }
    }

    /// What enters a key.
    pub(super) fn keyed(&self) -> serde_json::Value {
        serde_json::json!({ "sdk": self.sdk.name(), "compiler": self.version.value })
    }

    /// The compiler's options are not in the key, because they follow from the reflection.
    pub(super) fn key(&self, records: &Records, text: &Stored) -> Hash {
        records.key("metallib", (text.code, text.reflection, self.keyed()))
    }

    /// Puts a library in place of `output`'s text. False if that is not cached and nothing may run.
    /// Failures are not kept: their cause may be the machine, such as a licence not yet agreed to.
    pub(super) fn replace_text(
        &self,
        chain: &Chain,
        may_run: MayRun,
        output: &mut OutputResult,
    ) -> Result<bool, Error> {
        let Some(text) = output.stored.take() else { return Ok(true) };
        let (records, store) = (&chain.records, chain.records.store);
        let key = self.key(records, &text);
        let OutputResult { stored, diagnostics: said, compiled, .. } = output;
        let mut finish = |blobs: Option<[Hash; 2]>, diagnostics| {
            *stored = blobs.map(|[code, reflection]| Stored { code, reflection, ..text.clone() });
            said.extend::<Vec<_>>(diagnostics);
            Ok(true)
        };
        let _lock = (may_run == MayRun::Everything).then(|| records.lock(key));
        if let Some(record) = records.get::<Outcome<[Hash; 2]>>(&key)
            && record.value.is_some_and(|blobs| blobs.iter().all(|hash| store.has_blob(hash)))
        {
            return finish(record.value, record.diagnostics);
        }
        if may_run == MayRun::Nothing {
            return Ok(false);
        }
        let Some(version) = &self.version.value else {
            return finish(None, self.version.diagnostics.clone());
        };
        let reflection = super::reflection(store, &text.reflection);
        let Some((source, mut reflection)) = store.blob(&text.code).zip(reflection) else {
            return finish(None, vec![Diagnostic::error(DAMAGED)]);
        };

        *compiled = true;
        if may_run == MayRun::Preprocessor {
            return finish(None, Vec::new());
        }
        let (sdk, options) = (self.sdk, metal::options(self.sdk, &reflection.host));
        let Outcome { value, diagnostics } =
            call(chain.run_step, Call::Compile { sdk, options, source: source.into() });
        let Some(library) = value else { return finish(None, diagnostics) };

        let metallib = reflection.metallib.insert(Metallib::default());
        metallib.sdk = sdk.name().into();
        metallib.compiler = version.lines().next().unwrap_or_default().into();
        let json = serde_json::to_vec(&reflection).expect("reflection serialises");
        let blobs = [store.put_blob(&library)?, store.put_blob(&json)?];
        let record = Outcome { value: Some(blobs), diagnostics };
        records.put(key, &record, &blobs)?;
        finish(record.value, record.diagnostics)
    }
}

fn call(run_step: &RunStep, call: Call) -> Outcome<ByteBuf> {
    let reply = run_step(&Step::Metal(call));
    reply.map_or_else(|crash| Outcome::failed(crash.of("Metal's compiler")), |reply| reply.outcome)
}
