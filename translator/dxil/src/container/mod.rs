//! The `DXBC` container: a header, a table of offsets, and tagged parts.

mod fields;
mod hash;
mod pipeline_state;
mod runtime_data;
mod signature;

pub use self::fields::read_fields;
use crate::shader::{Dependencies, Features, Program, Stage};

/// Little-endian fields, one after another.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Bytes {
    fn words(&mut self, words: impl IntoIterator<Item = u32>) {
        self.0.extend(words.into_iter().flat_map(u32::to_le_bytes));
    }

    fn bytes(&mut self, bytes: impl IntoIterator<Item = u32>) {
        self.0.extend(bytes.into_iter().map(|byte| byte as u8));
    }

    /// Appends a string and its terminator, and gives its offset.
    fn text(&mut self, text: &str) -> u32 {
        let offset = self.len();
        self.0.extend(text.bytes().chain([0]));
        offset
    }

    fn align(&mut self) {
        self.0.resize(self.0.len().next_multiple_of(4), 0);
    }

    fn len(&self) -> u32 {
        self.0.len() as u32
    }
}

pub fn write(program: &mut Program, features: &Features) -> Vec<u8> {
    let dependencies = Dependencies::of(program);
    let bitcode = program.bitcode(features, &dependencies);
    let code = code_part(program, bitcode);
    let mut parts = vec![(b"SFI0", Bytes(features.required.to_le_bytes().into()))];
    if let Stage::Ray(ray) = program.stage {
        parts.push((b"RDAT", runtime_data::part(program, ray, features)));
    } else {
        use signature::Direction::{In, Out};
        parts.push((b"ISG1", signature::part(&program.inputs, In, program.stage)));
        parts.push((b"OSG1", signature::part(&program.outputs, Out, program.stage)));
        if !program.patch.elements.is_empty() {
            let direction = if matches!(program.stage, Stage::Domain(_)) { In } else { Out };
            parts.push((b"PSG1", signature::part(&program.patch, direction, program.stage)));
        }
        parts.push((b"PSV0", pipeline_state::part(program, features, &dependencies)));
    }
    parts.push((b"HASH", hash::part(&code.0[PROGRAM_HEADER_SIZE as usize..])));
    parts.push((b"DXIL", code));

    assemble(&Vec::from_iter(parts.iter().map(|(tag, part)| (**tag, &part.0[..]))))
}

/// A signed container of these parts, each with its tag.
pub fn assemble(parts: &[([u8; 4], &[u8])]) -> Vec<u8> {
    const HEADER_SIZE: u32 = 32;
    const VERSION: u32 = 1;
    let mut offsets = Vec::new();
    let mut size = HEADER_SIZE + 4 * parts.len() as u32;
    for (_, part) in parts {
        offsets.push(size);
        size += 8 + part.len() as u32;
    }
    let mut container = Bytes(Vec::with_capacity(size as usize));
    container.words([u32::from_le_bytes(*b"DXBC"), 0, 0, 0, 0, VERSION, size, parts.len() as u32]);
    container.words(offsets);
    for &(tag, part) in parts {
        container.words([u32::from_le_bytes(tag), part.len() as u32]);
        container.0.extend(part);
    }
    hash::sign(&mut container.0);
    container.0
}

const PROGRAM_HEADER_SIZE: u32 = 24;

fn code_part(program: &Program, bitcode: Vec<u32>) -> Bytes {
    const BITCODE_OFFSET: u32 = 16;
    let words = bitcode.len() as u32;
    let mut part = Bytes::default();
    part.words([
        program.stage.profile().0 << 16 | 6 << 4 | program.minor,
        PROGRAM_HEADER_SIZE / 4 + words,
    ]);
    part.words([u32::from_le_bytes(*b"DXIL"), 1 << 8 | program.minor, BITCODE_OFFSET, 4 * words]);
    part.words(bitcode);
    part
}
