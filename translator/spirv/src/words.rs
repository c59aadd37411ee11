//! A module as plain words, which also serves for one with instructions that rspirv does not know.

use hashbrown::HashSet;
use rspirv::spirv::{Decoration, MAGIC_NUMBER, Op};

pub const HEADER_WORDS: usize = 5;

/// Each instruction's words, up to the first instruction that is not whole.
pub fn instructions(words: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let length = (rest.first()? >> 16) as usize;
        rest.split_off(..length).filter(|_| length > 0)
    })
}

/// How many words the header and the whole instructions take.
pub fn whole_length(words: &[u32]) -> usize {
    HEADER_WORDS + instructions(words).map(<[u32]>::len).sum::<usize>()
}

pub fn is(instruction: &[u32], op: Op) -> bool {
    instruction[0] & 0xffff == op as u32
}

/// The instructions with this opcode.
pub fn all(words: &[u32], op: Op) -> impl Iterator<Item = &[u32]> {
    instructions(words).filter(move |instruction| is(instruction, op))
}

/// The string that these operands start with.
pub fn text_of(operands: &[u32]) -> String {
    let bytes = operands.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&Vec::from_iter(bytes)).into()
}

pub fn extensions(words: &[u32]) -> Vec<String> {
    all(words, Op::Extension).map(|instruction| text_of(&instruction[1..])).collect()
}

pub fn descriptor_sets(words: &[u32]) -> impl Iterator<Item = u32> {
    all(words, Op::Decorate).filter_map(|inst| match *inst {
        [_, _, decoration, set] if decoration == Decoration::DescriptorSet as u32 => Some(set),
        _ => None,
    })
}

pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    Vec::from_iter(words.iter().map(|word| word.to_le_bytes())).into_flattened()
}

/// The words of a module of either byte order, or `None` if the bytes do not start as one.
pub fn from_bytes(bytes: &[u8]) -> Option<Vec<u32>> {
    let chunks = bytes.as_chunks::<4>().0;
    let orders = [u32::from_le_bytes, u32::from_be_bytes];
    let word =
        orders.into_iter().find(|word| chunks.first().copied().map(word) == Some(MAGIC_NUMBER))?;
    Some(chunks.iter().copied().map(word).collect())
}

/// The ids of the imported sets of debug instructions.
pub fn debug_sets(words: &[u32]) -> Vec<u32> {
    let imports = all(words, Op::ExtInstImport).filter(|inst| inst.len() > 2);
    imports.filter(|inst| text_of(&inst[2..]).contains("DebugInfo")).map(|inst| inst[1]).collect()
}

pub fn is_from(instruction: &[u32], sets: &[u32]) -> bool {
    [Op::ExtInst, Op::ExtInstWithForwardRefsKHR].iter().any(|&op| is(instruction, op))
        && instruction.get(3).is_some_and(|set| sets.contains(set))
}

/// Strips names, sources and lines from a module that cannot be loaded. `debugPrintf` stays.
pub fn without_debug_information(words: &[u32]) -> Vec<u32> {
    use Op::{Line, MemberName, Name, NoLine, Source, SourceContinued, SourceExtension};
    let sets = debug_sets(words);
    let is_code = |inst: &&[u32]| {
        let notes = [Line, MemberName, Name, NoLine, Source, SourceContinued, SourceExtension];
        let is_import =
            is(inst, Op::ExtInstImport) && sets.iter().any(|it| inst.get(1) == Some(it));
        !(notes.iter().any(|&op| is(inst, op)) || is_import || is_from(inst, &sets))
    };
    let code = || instructions(words).filter(is_code);
    let calls = code().filter(|inst| is(inst, Op::ExtInst));
    let used: HashSet<&u32> = calls.flat_map(|inst| inst.iter().skip(5)).collect();
    let is_used =
        |inst: &&[u32]| !is(inst, Op::String) || inst.get(1).is_some_and(|id| used.contains(id));
    words[..HEADER_WORDS].iter().chain(code().filter(is_used).flatten()).copied().collect()
}
