//! A serialised root signature as text, so that two which mean the same read the same.

use std::collections::BTreeMap;

const VERSION_1_0: u32 = 1;
const VERSION_1_2: u32 = 3;
/// Direct3D allows 64 parameters, and 2032 static samplers.
const MAX_ITEMS: u32 = 2048;

const VISIBILITIES: [&str; 8] =
    ["all", "vertex", "hull", "domain", "geometry", "pixel", "amplification", "mesh"];

struct Part<'a> {
    bytes: &'a [u8],
    version: u32,
}

/// `bytes` are those of the `RTS0` part, in which offsets count from the start.
pub fn describe(bytes: &[u8]) -> Option<BTreeMap<String, String>> {
    let [version, parameters, parameters_at, samplers, samplers_at, flags] = words(bytes, 0, 0, 0)?;
    if parameters > 64 || samplers > MAX_ITEMS {
        return None;
    }
    let part = Part { bytes, version };
    let mut lines = BTreeMap::from([("flags".into(), format!("{flags:#x}"))]);
    for index in 0..parameters {
        let [kind, visibility, at] = words(bytes, parameters_at, index, 3)?;
        let text = format!("{}, visible to {}", part.parameter(kind, at)?, stages(visibility)?);
        lines.insert(format!("parameter {index}"), text);
    }
    for index in 0..samplers {
        let length = if version >= VERSION_1_2 { 14 } else { 13 };
        let [state @ .., register, space, visibility] =
            words::<13>(bytes, samplers_at, index, length)?;
        let [filter, u, v, w, bias, anisotropy, comparison, border, least, most] = state;
        let [bias, least, most] = [bias, least, most].map(f32::from_bits);
        let text = format!(
            "filter {filter:#x}, address {u} {v} {w}, bias {bias:?}, anisotropy {anisotropy}, \
             comparison {comparison}, border {border}, levels {least:?} to {most:?}, visible to {}",
            stages(visibility)?
        );
        lines.insert(format!("static sampler s{register}, space{space}"), text);
    }
    Some(lines)
}

impl Part<'_> {
    fn parameter(&self, kind: u32, at: u32) -> Option<String> {
        let [first, second] = words(self.bytes, at, 0, 0)?;
        let third = || words::<3>(self.bytes, at, 0, 0).map(|[.., third]| third);
        Some(match kind {
            0 => format!("a table of {}", self.ranges(first, second)?.join("; ")),
            1 => format!("{} constants at b{first}, space{second}", third()?),
            _ => {
                let letter = ['b', 't', 'u'].get(kind as usize - 2).copied()?;
                let flags = if self.version == VERSION_1_0 { 0 } else { third()? };
                format!("a descriptor at {letter}{first}, space{second}{}", flagged(flags))
            }
        })
    }

    fn ranges(&self, count: u32, at: u32) -> Option<Vec<String>> {
        const APPENDED: u32 = u32::MAX;
        let mut next = 0_u32;
        let range = |index| {
            let [kind, length, register, space, flags, offset] = match self.version {
                VERSION_1_0 => words(self.bytes, at, index, 5)
                    .map(|[kind, length, first, space, at]| [kind, length, first, space, 0, at])?,
                _ => words(self.bytes, at, index, 6)?,
            };
            let letter = ['t', 'u', 'b', 's'].get(kind as usize).copied()?;
            let offset = if offset == APPENDED { next } else { offset };
            next = offset.saturating_add(length);
            let length = if length == u32::MAX { "all".into() } else { length.to_string() };
            Some(format!(
                "{length} from {letter}{register}, space{space} at {offset}{}",
                flagged(flags)
            ))
        };
        (0..Some(count).filter(|&it| it <= MAX_ITEMS)?).map(range).collect()
    }
}

fn flagged(flags: u32) -> String {
    if flags == 0 { String::new() } else { format!(" with flags {flags:#x}") }
}

fn stages(visibility: u32) -> Option<&'static str> {
    VISIBILITIES.get(visibility as usize).copied()
}

/// The first words of record `index`, in a list at byte `at` whose records have `length` words.
fn words<const N: usize>(bytes: &[u8], at: u32, index: u32, length: u32) -> Option<[u32; N]> {
    let rest = bytes.get(at.checked_add(4 * index * length)? as usize..)?;
    Some(rest.as_chunks().0.first_chunk()?.map(u32::from_le_bytes))
}
