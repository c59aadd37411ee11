//! Takes a DXIL container apart, and puts it together again.

use std::collections::BTreeSet;
use std::ffi::CStr;

use bake_interface::Stage;
use bake_interface::container::assemble;

use super::bitcode::{self, Module};
use super::error::{OrDamaged, Result};
use crate::container::{Symbols, symbols};

type Tag = [u8; 4];

/// The magic, the hash, the version, the size and the number of parts.
const HEADER_SIZE: usize = 32;
pub(super) const CODE: Tag = *b"DXIL";
pub(super) const DEBUG_CODE: Tag = *b"ILDB";
pub(super) const REFLECTION: Tag = *b"STAT";
const ROOT_SIGNATURE: Tag = *b"RTS0";
const HASH: Tag = *b"HASH";
const PDB_NAME: Tag = *b"ILDN";

pub struct Container<'a> {
    parts: Vec<(Tag, &'a [u8])>,
}

impl<'a> Container<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        bytes.starts_with(b"DXBC").then_some(Self { parts: parts(bytes, HEADER_SIZE - 4)? })
    }

    /// The module in a part, if the container has that part.
    pub(super) fn module(&self, tag: Tag) -> Result<Option<Module>> {
        // The program's version and size stand before `DXIL`, which the offset counts from.
        let bitcode =
            |part: &'a [u8]| part.get(8..)?.get(word(part, 16)?..)?.get(..word(part, 20)?);
        let parse = |part| bitcode::parse(bitcode(part).or_damaged("a program's header")?);
        find(&self.parts, tag).map(parse).transpose()
    }

    /// The offset and the first word of each store to a buffer, where both are constants.
    pub fn constant_stores(&self) -> Option<BTreeSet<(u64, u64)>> {
        let module = self.module(CODE).ok()??;
        let stores = module.calls("dx.op.bufferStore").chain(module.calls("dx.op.rawBufferStore"));
        let bits = |operands: &[_], at: usize| module.bits(*operands.get(at)?);
        Some(stores.filter_map(|it| bits(it, 2).zip(bits(it, 4))).collect())
    }

    pub fn has_root_signature(&self) -> bool {
        self.root_signature().is_some()
    }

    pub(super) fn root_signature(&self) -> Option<&'a [u8]> {
        self.part(ROOT_SIGNATURE)
    }

    pub(super) fn part(&self, tag: Tag) -> Option<&'a [u8]> {
        find(&self.parts, tag)
    }

    /// `serialised` is a root signature in a container of its own.
    pub fn add_root_signature(&mut self, serialised: &Self) {
        self.parts.extend(find(&serialised.parts, ROOT_SIGNATURE).map(|it| (ROOT_SIGNATURE, it)));
    }

    /// Moves the debug information into a PDB, if there is any.
    pub fn take_symbols(&mut self) -> Option<Symbols> {
        find(&self.parts, DEBUG_CODE)?;
        let hash = find(&self.parts, HASH)?.last_chunk()?;
        let mut kept = self.parts.clone();
        kept.retain(|(tag, _)| [PDB_NAME, HASH, DEBUG_CODE].contains(tag));
        self.parts.retain(|&(tag, _)| tag != DEBUG_CODE);
        let pdb = symbols::pdb(hash, &assemble(&kept));
        Some(Symbols { name: symbols::pdb_name(hash), pdb })
    }

    /// The size in bytes of the payload that a task or mesh shader states.
    pub fn payload_size(&self, stage: Stage) -> Option<u32> {
        let at = match stage {
            Stage::Task => 4,
            Stage::Mesh => 12,
            _ => return None,
        };
        word(self.pipeline_state()?, at).map(|size| size as u32)
    }

    pub fn pipeline_state(&self) -> Option<&'a [u8]> {
        find(&self.parts, *b"PSV0")
    }

    pub fn remove_reflection(&mut self) {
        self.parts.retain(|&(tag, _)| tag != REFLECTION);
    }

    pub(super) fn features(&self) -> Option<u64> {
        Some(u64::from_le_bytes(*find(&self.parts, *b"SFI0")?.first_chunk()?))
    }

    /// The names of a library's functions, from its runtime data.
    pub(super) fn exports(&self) -> Option<Vec<String>> {
        self.names_in(4_u32.to_le_bytes())
    }

    pub(super) fn subobjects(&self) -> Option<Vec<String>> {
        self.names_in(6_u32.to_le_bytes())
    }

    /// The names in one table of the runtime data.
    fn names_in(&self, table: Tag) -> Option<Vec<String>> {
        const STRINGS: Tag = 1_u32.to_le_bytes();
        const MAX_NAME: usize = 4096;
        const MAX_COUNT: usize = 1 << 16;
        let tables = parts(find(&self.parts, *b"RDAT")?, 4)?;
        let Some(records) = find(&tables, table) else { return Some(Vec::new()) };
        let count = word(records, 0).filter(|&count| count <= MAX_COUNT)?;
        let (stride, strings) = (word(records, 4)?, find(&tables, STRINGS)?);
        let name = |index: usize| {
            // The plain name follows a function's mangled name, or a subobject's kind.
            let rest = strings.get(word(records, 8 + index * stride + 4)?..)?;
            let name = CStr::from_bytes_until_nul(&rest[..rest.len().min(MAX_NAME)]).ok()?;
            Some(name.to_string_lossy().into_owned())
        };
        let mut names = (0..count).map(name).collect::<Option<Vec<_>>>()?;
        names.sort();
        names.dedup();
        Some(names)
    }

    pub fn signed(&self) -> Vec<u8> {
        assemble(&self.parts)
    }
}

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// At `table` stand a count and as many offsets, each of a tag, a size and the bytes.
fn parts(bytes: &[u8], table: usize) -> Option<Vec<(Tag, &[u8])>> {
    let part = |index: usize| {
        let part = bytes.get(word(bytes, table + 4 + 4 * index)?..)?;
        Some((*part.first_chunk()?, part.get(8..)?.get(..word(part, 4)?)?))
    };
    (0..word(bytes, table)?).map(part).collect()
}

fn find<'a>(parts: &[(Tag, &'a [u8])], wanted: Tag) -> Option<&'a [u8]> {
    parts.iter().find(|(tag, _)| *tag == wanted).map(|&(_, part)| part)
}
