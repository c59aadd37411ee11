//! Runs a case as SPIR-V, and as the DXIL of both DXC and bake's writer.

use bake_interface::Reflection;
use serde_json::json;

use crate::harness::{Bake, Source, read, runner, wrong};

/// Buffers by name, and the 32-bit words in each. An array's elements follow each other.
pub type Buffers<'a> = &'a [(&'a str, &'a [u32])];

/// What a word holds until the shader writes it. No case gives this number.
pub const UNWRITTEN: u32 = 0xDEAD;

pub fn floats<const N: usize>(values: [f32; N]) -> [u32; N] {
    values.map(f32::to_bits)
}

/// The low word of each comes first.
pub fn wide(values: &[u64]) -> Vec<u32> {
    values.iter().flat_map(|&value| [value as u32, (value >> 32) as u32]).collect()
}

pub struct Case {
    pub(super) text: String,
    /// Lines of its `[[shader]]` block.
    pub(super) settings: String,
    pub(super) entry: &'static str,
    groups: u32,
}

impl Case {
    /// `path` is inside `cases/`.
    pub fn new(path: &str, stage: &str) -> Self {
        Self::entry(path, "main", stage)
    }

    pub fn entry(path: &str, entry: &'static str, stage: &str) -> Self {
        let settings = format!("entries.{entry} = '{stage}'\n");
        Self { text: read(&format!("cases/{path}")), settings, entry, groups: 1 }
    }

    pub fn compute(path: &str) -> Self {
        Self::new(path, "compute")
    }

    pub fn with(self, line: &str) -> Self {
        Self { settings: format!("{}{line}\n", self.settings), ..self }
    }

    pub fn with_16_bit_types(self) -> Self {
        self.with("hlsl.args = ['-enable-16bit-types']")
    }

    pub fn replacing(self, old: &str, new: &str) -> Self {
        assert!(self.text.contains(old), "the case has no `{old}`");
        Self { text: self.text.replace(old, new), ..self }
    }

    pub fn groups(self, groups: u32) -> Self {
        Self { groups, ..self }
    }

    /// The source on each route. DXC's own DXIL takes no layout, so it is never bindless.
    pub fn sources(&self) -> [(&'static str, Source); 2] {
        let source = |route| {
            let settings = format!("{}dxil.route = '{route}'", self.settings);
            Source::new("case.hlsl", &*self.text).entry(self.entry).with(&settings)
        };
        [("dxc", source("dxc").bound_only()), ("spirv", source("spirv"))]
    }

    /// Checks the numbers, and has the judges look at all three targets.
    pub fn check(&self, before: Buffers, after: Buffers) {
        self.run(before, after);
        if let Some(outputs) = self.outputs() {
            outputs.msl();
        }
    }

    /// Checks the numbers of a shader that Metal refuses.
    pub fn run_without_metal(&self, before: Buffers, after: Buffers) {
        self.run_sources(
            &self.sources().map(|(route, it)| (route, it.without_metal())),
            before,
            after,
        );
    }

    /// Checks only the numbers.
    pub fn run(&self, before: Buffers, after: Buffers) {
        self.run_sources(&self.sources(), before, after);
    }

    pub fn run_by_the_builtin_compiler(&self, before: Buffers, after: Buffers) {
        let source = Source::new("case.hlsl", &*self.text).with(&self.settings);
        self.run_sources(&[("auto", source.with_the_builtin_compiler())], before, after);
    }

    pub fn run_sources(&self, sources: &[(&str, Source)], before: Buffers, after: Buffers) {
        let Some(mut runner) = runner() else { return };
        let numbers = |words: &[u32]| Vec::from_iter(words.iter().copied().map(f64::from));
        let after = Vec::from_iter(after.iter().map(|&(name, words)| (name, numbers(words))));
        let after = Vec::from_iter(after.iter().map(|(name, numbers)| (*name, &numbers[..])));
        let mut faults = Vec::new();
        for (route, source) in sources {
            for Bake { label, mut shader } in source.bakes().into_iter().flatten() {
                let data = self.data(&mut shader.reflection, before).parse().unwrap();
                let found = match runner.run(&shader, &data) {
                    Ok(outcome) => wrong(&outcome, &after).collect(),
                    Err(error) => vec![error.to_string()],
                };
                faults.extend(found.iter().map(|it| format!("{label}, route = {route}: {it}")));
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }

    /// Also tells the runner that each buffer is plain words. Otherwise it would follow the reflection,
    /// and an offset that is wrong in both the code and the reflection would pass.
    fn data(&self, reflection: &mut Reflection, buffers: Buffers) -> String {
        let word = json!({ "kind": "scalar", "scalar": "u32" });
        let words = json!({ "kind": "array", "element": word, "length": null, "stride": 4 });
        let members = json!([{ "name": "", "offset": 0, "type": words }]);
        let mut data = format!("groups = [{}, 1, 1]\n", self.groups);
        for (name, words) in buffers {
            let resource = reflection.resources.iter_mut().find(|it| it.name == *name);
            // The optimiser may find that an input is not needed.
            let Some(resource) = resource else { continue };
            let size = resource.block.as_ref().map_or(0, |block| block.size);
            let block = json!({ "name": "Words", "size": size, "members": members });
            resource.block = Some(serde_json::from_value(block).unwrap());
            let length = words.len() / resource.count.fixed().unwrap() as usize;
            data += &format!("resources.{name} = {{ length = {length}, values = {words:?} }}\n");
        }
        data
    }
}
