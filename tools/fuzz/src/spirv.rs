//! A SPIR-V module through steps 2 to 4, for the targets whose back ends are bake's own.

use bake_interface::{Language, Target};
use bake_translator::{
    DebugInfo, EmitOptions, Entry, Files, Front, FrontOptions, Layout, OptimiseOptions, SetLayout,
    Source, VULKAN, emit, optimise,
};
use fastrand::Rng;

const HEADER_WORDS: usize = 5;

struct Module<'a>(&'a [u8]);

impl Files for Module<'_> {
    fn read(&mut self, _: &str) -> std::io::Result<Option<Vec<u8>>> {
        Ok(Some(self.0.into()))
    }
}

/// The header's unused last word chooses the options.
pub fn run(input: &[u8]) -> bool {
    let Some(&choices) = input.get(4 * HEADER_WORDS - 4) else { return false };
    let is_chosen = |bit: u8| choices >> bit & 1 == 1;
    let mut bytes = input.to_vec();
    bytes[4 * HEADER_WORDS - 4] = 0;

    let source = Source { path: "a.spv".into(), language: Language::Spirv, ..Source::default() };
    let mut options = FrontOptions::default();
    options.values.set(VULKAN, ["1.3"]);
    let (mut front, files) = (Front::default(), &mut Module(&bytes));
    let mut optimised = || {
        let found = front.entries(&source, &options, files).value?.pop()?;
        let entry = Entry { name: found.name, stage: found.stage? };
        let text = front.preprocess(&source, &entry, &options, files).value?;
        let compiled = front.compile(&text, &entry, &options).value?;
        optimise(&compiled, &OptimiseOptions { optimize: is_chosen(0), constants: Vec::new() })
            .value
    };
    let Some(optimised) = optimised() else { return false };

    let mut layout = Layout::default();
    let bindless = (0..4).map(|set| (set, SetLayout { bindless: true, ..SetLayout::default() }));
    layout.sets.extend(bindless.filter(|_| is_chosen(1)));
    for target in [Target::Spirv, Target::Dxil] {
        let options = EmitOptions {
            target,
            values: options.values.clone(),
            layout: layout.clone(),
            strip: is_chosen(2),
            debug: if is_chosen(4) { DebugInfo::Embedded } else { DebugInfo::None },
            flip_y: is_chosen(3),
            preset_gets_library: false,
            preset: None,
        };
        emit(&optimised, &options, None);
    }
    true
}

/// Changes whole words and instructions, since the validator refuses nearly any change to a byte.
/// `None` leaves the change to libFuzzer.
pub fn mutate(input: &[u8], seed: u32) -> Option<Vec<u8>> {
    let random = &mut Rng::with_seed(seed.into());
    let words = Vec::from_iter(input.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    let (header, mut rest) = words.split_at_checked(HEADER_WORDS)?;
    let (mut header, mut all) = (header.to_vec(), Vec::new());
    while let Some(first) = rest.first() {
        all.push(rest.split_off(..(first >> 16).max(1) as usize)?.to_vec());
    }
    let at = random.choice(0..all.len())?;
    let operand = random.usize(1..all[at].len().max(2));
    let like = |random: &mut Rng, is_like: &dyn Fn(&Vec<u32>) -> bool| {
        random.choice(Vec::from_iter(all.iter().filter(|other| is_like(other)))).cloned()
    };
    match random.u8(..12) {
        0 => return None,
        1 => header[HEADER_WORDS - 1] = random.u32(..16),
        2 => _ = all.remove(at),
        3 => {
            let near = random.usize(at.saturating_sub(4)..all.len().min(at + 5));
            all.swap(at, near);
        }
        4 => all[at][0] = like(random, &|other| other.len() == all[at].len())?[0],
        5 => all[at][0] = all[at][0].wrapping_add_signed(random.i32(-3..=3)),
        6 => {
            *all[at].get_mut(operand)? =
                random.choice([0, 1, 2, 3, 31, 64, 1 << 16, 1 << 31, !0])?
        }
        7 => {
            *all[at].get_mut(operand)? =
                all[at].get(operand)?.wrapping_add_signed(random.i32(-4..=4))
        }
        _ => {
            *all[at].get_mut(operand)? =
                *like(random, &|other| other[0] == all[at][0])?.get(operand)?
        }
    }
    Some(header.iter().chain(all.iter().flatten()).flat_map(|word| word.to_le_bytes()).collect())
}
