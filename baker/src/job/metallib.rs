//! Step 5, for `metallib = true`: an output's MSL text gives way to a Metal library.

use bake_cache::Error;
use bake_cache::write::Hash;
use bake_interface::{Metallib, Reflection};
use bake_translator::{Diagnostic, Outcome};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::records::Records;
use super::step::{Executor, Step};
use super::{OutputResult, Stored};
use crate::metal::{self, Call, Sdk};

/// Apple's compiler, as one round found it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MetalCompiler {
    sdk: Sdk,
    version: Outcome<String>,
}

impl MetalCompiler {
    pub(super) fn find(sdk: Sdk, executor: &dyn Executor) -> Self {
        let Outcome { value, diagnostics } = call(executor, Call::Version { sdk });
        let value = value.map(|text| String::from_utf8_lossy(&text).into());
        Self { sdk, version: Outcome { value, diagnostics } }
    }

    /// What enters a key.
    pub(super) fn keyed(&self) -> serde_json::Value {
        serde_json::json!({ "sdk": self.sdk.name(), "compiler": self.version.value })
    }

    /// The options follow from the reflection.
    pub(super) fn key(&self, records: &Records, text: &Stored) -> Hash {
        records.key("metallib", (text.code, text.reflection, self.keyed()))
    }

    /// `output` with its library, if the cache has that.
    pub(super) fn cached(&self, records: &Records, output: &OutputResult) -> Option<OutputResult> {
        let Some(text) = &output.stored else { return Some(output.clone()) };
        let record: Outcome<[Hash; 2]> = records.get(&self.key(records, text))?;
        let is_sound = record.value?.iter().all(|hash| records.store.has_blob(hash));
        is_sound.then(|| replaced(output.clone(), record))
    }

    /// Failures are not kept: their cause may be the machine, such as a licence not yet agreed to.
    pub(super) fn compile(
        &self,
        records: &Records,
        executor: &dyn Executor,
        mut output: OutputResult,
    ) -> Result<OutputResult, Error> {
        let Some(text) = output.stored.clone() else { return Ok(output) };
        let failed =
            |output, diagnostics| Ok(replaced(output, Outcome { value: None, diagnostics }));
        let Some(version) = &self.version.value else {
            return failed(output, self.version.diagnostics.clone());
        };
        let (key, store) = (self.key(records, &text), records.store);
        let _claim = records.claim(key);
        if let Some(output) = self.cached(records, &output) {
            return Ok(output);
        }
        let json = store.blob(&text.reflection);
        let reflection = json.and_then(|json| serde_json::from_slice::<Reflection>(&json).ok());
        let Some((source, mut reflection)) = store.blob(&text.code).zip(reflection) else {
            return failed(output, vec![Diagnostic::error("the cache is damaged; bake again")]);
        };

        output.compiled = true;
        let (sdk, options) = (self.sdk, metal::options(self.sdk, &reflection.host));
        let Outcome { value, diagnostics } =
            call(executor, Call::Compile { sdk, options, source: source.into() });
        let Some(library) = value else { return failed(output, diagnostics) };

        let metallib = reflection.metallib.insert(Metallib::default());
        metallib.sdk = sdk.name().into();
        metallib.compiler = version.lines().next().unwrap_or_default().into();
        let json = serde_json::to_vec(&reflection).expect("reflection serialises");
        let blobs = [store.put_blob(&library)?, store.put_blob(&json)?];
        let record = Outcome { value: Some(blobs), diagnostics };
        records.put(key, &record, &blobs)?;
        Ok(replaced(output, record))
    }
}

fn call(executor: &dyn Executor, call: Call) -> Outcome<ByteBuf> {
    executor.run(&Step::Metal(call)).map(|reply| reply.outcome).unwrap_or_else(|crash| {
        let error = Diagnostic::error(format!("Metal's compiler {}", crash.what));
        Outcome::failed(Diagnostic { help: crash.help, ..error })
    })
}

fn replaced(mut output: OutputResult, library: Outcome<[Hash; 2]>) -> OutputResult {
    let both = output.stored.zip(library.value);
    output.stored = both.map(|(text, [code, reflection])| Stored { code, reflection, ..text });
    output.diagnostics.extend(library.diagnostics);
    output
}
