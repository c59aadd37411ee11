//! The parts of a shader's container.

mod fields;
mod pipeline_state;
mod runtime_data;
mod signature;
pub mod symbols;

use bake_interface::container::assemble;
use md5::{Digest, Md5};

pub use self::fields::read_fields;
pub use self::symbols::Symbols;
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
    let bitcode = program.bitcode(features, &dependencies, false);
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
    // Debuggers and drivers tell shaders apart by this hash.
    let hash: [u8; 16] = Md5::digest(&code.0[PROGRAM_HEADER_SIZE as usize..]).into();
    if !program.sources.is_empty() {
        let bitcode = program.bitcode(features, &dependencies, true);
        parts.push((b"ILDB", code_part(program, bitcode)));
        parts.push((b"ILDN", Bytes(symbols::name_part(&hash))));
    }
    // Its first word has flags, of which none is set.
    parts.push((b"HASH", Bytes([&[0; 4], &hash[..]].concat())));
    parts.push((b"DXIL", code));

    assemble(&Vec::from_iter(parts.iter().map(|(tag, part)| (**tag, &part.0[..]))))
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
