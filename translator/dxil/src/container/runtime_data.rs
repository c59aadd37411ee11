//! The `RDAT` part: what the runtime knows of a library without reading its code.

use rustc_hash::FxHashMap;

use super::Bytes;
use crate::shader::{Features, Program, Ray, Resource};

const VERSION: u32 = 0x10;
const STRINGS: u32 = 1;
const INDICES: u32 = 2;
const RESOURCES: u32 = 3;
const FUNCTIONS: u32 = 4;
const NONE: u32 = u32::MAX;
/// Ray tracing came with shader model 6.3.
const LEAST_MINOR: u32 = 3;

pub(super) fn part(program: &Program, ray: Ray, features: &Features) -> Bytes {
    let mut strings = Bytes::default();
    let mut offsets = FxHashMap::from_iter([("", strings.text(""))]);
    let mut string = |text| *offsets.entry(text).or_insert_with(|| strings.text(text));

    let resources = program.resources_by_class();
    let resources: Vec<_> = resources.map(|(id, it)| resource(id, it, string(&it.name))).collect();
    let count = resources.len() as u32;

    let mangled = &program.functions[0].name;
    let plain = mangled.trim_start_matches("\x01?").split('@').next().unwrap_or_default();
    let (kind, (required, minor)) = (ray.kind as u32, features.of_code);
    let function = [
        string(mangled),
        string(plain),
        if count == 0 { NONE } else { 0 },
        // The functions that it calls.
        NONE,
        kind,
        ray.payload_size.unwrap_or(0),
        ray.attribute_size.unwrap_or(0),
        required as u32,
        (required >> 32) as u32,
        1 << kind,
        kind << 16 | 6 << 4 | minor.max(LEAST_MINOR),
        // Any wave size, and no further record.
        0,
        NONE,
    ];
    strings.align();

    let mut indices = Bytes::default();
    indices.words((count > 0).then_some(count).into_iter().chain(0..count));
    let mut parts = vec![
        (STRINGS, strings),
        (RESOURCES, table(&resources)),
        (FUNCTIONS, table(&[function])),
        (INDICES, indices),
    ];
    parts.retain(|(_, part)| part.len() > 0);

    let mut whole = Bytes::default();
    whole.words([VERSION, parts.len() as u32]);
    let mut offset = whole.len() + 4 * parts.len() as u32;
    for (_, part) in &parts {
        whole.words([offset]);
        offset += 8 + part.len();
    }
    for (kind, part) in parts {
        whole.words([kind, part.len()]);
        whole.0.extend(part.0);
    }
    whole
}

fn table<const WORDS: usize>(records: &[[u32; WORDS]]) -> Bytes {
    let mut table = Bytes::default();
    if !records.is_empty() {
        table.words([records.len() as u32, 4 * WORDS as u32]);
        table.words(records.iter().flatten().copied());
    }
    table
}

fn resource(id: u32, resource: &Resource, name: u32) -> [u32; 8] {
    let (view, register) = (resource.view, resource.register);
    let flags = u32::from(view.coherent)
        | u32::from(view.has_counter) << 1
        | u32::from(resource.has_wide_atomics) << 4;
    let (class, last) = (view.class_number(), resource.last_register());
    [class, view.kind as u32, id, register.space, register.index, last, name, flags]
}
