//! LLVM's bit stream as about one byte for each field, so that zstd can find what repeats.
//!
//! ```text
//! form = (run(byte*) run(slot*) run(token*))*
//! ```
//!
//! Each part has bytes to copy, a slot or 0 for each value that exists so far, and tokens that give
//! a whole number of bytes. A function's body is a part of its own.
//!
//! | Token | Gives |
//! |---|---|
//! | 1 | no bits, and counts one more value |
//! | 2 to 31, 64 to 127 | the bits below its highest one |
//! | 32 to 63 | what the tokens of one of the [`PHRASES`] give |
//! | 128 to 255 | how many values ago the one in this slot was counted, in LLVM's 6-bit chunks |

#[cfg(feature = "write")]
mod apply;
#[cfg(feature = "write")]
mod bits;
#[cfg(feature = "write")]
mod values;

use std::sync::LazyLock;

#[cfg(feature = "write")]
pub use self::apply::apply;
use super::{room, varint};

const COUNT: u8 = 1;
const PHRASE: u8 = 32;
const SLOT: u8 = 128;

/// The commonest runs of tokens in DXC's streams and bake's. They make restoring quicker.
#[rustfmt::skip]
const PHRASES: [&[u8]; 32] = [
    &[1, 7, 66, 68], &[1, 7, 90, 66], &[1, 7, 98, 65], &[1, 19, 90, 66],
    &[1, 19, 98, 65], &[95, 2, 1, 22], &[7, 68, 65], &[18, 95, 2],
    &[64, 64, 64], &[65, 114, 65], &[65, 122, 65], &[67, 97, 67],
    &[67, 101, 67], &[67, 110, 65], &[67, 111, 67], &[96, 96, 96],
    &[100, 67, 120], &[1, 19], &[1, 21], &[1, 22],
    &[7, 67], &[65, 64], &[65, 65], &[66, 65],
    &[66, 66], &[67, 108], &[70, 64], &[71, 64],
    &[72, 64], &[98, 65], &[109, 65], &[110, 67],
];

/// The places in [`Table`]: one for each token below [`SLOT`], and then one for each distance.
const PLACES: usize = 1 << 14;

/// Tables spare the loop a branch that it cannot predict.
struct Table {
    /// By place. None has more than 18 bits, so that three fit in one write of eight bytes.
    bits: [u32; PLACES],
    widths: [u8; PLACES],
    /// By token: how many values it counts, and all ones if its place depends on that count.
    counted: [u32; 256],
    masks: [u32; 256],
}

static TABLE: LazyLock<Box<Table>> = LazyLock::new(|| {
    let (bits, widths) = ([0; PLACES], [0; PLACES]);
    let mut table = Box::new(Table { bits, widths, counted: [0; 256], masks: [0; 256] });
    for token in 1..SLOT {
        let (at, alone) = (usize::from(token), [token]);
        let phrase = PHRASES.get(usize::from(token.wrapping_sub(PHRASE)));
        for &token in phrase.copied().unwrap_or(&alone) {
            table.bits[at] |= u32::from(token ^ 1 << token.ilog2()) << table.widths[at];
            table.widths[at] += token.ilog2() as u8;
            table.counted[at] += u32::from(token == COUNT);
        }
    }
    for (at, far) in (SLOT.into()..PLACES).zip(0..) {
        (table.bits[at], table.widths[at]) = match far {
            ..32 => (far, 6),
            32..1024 => (far & 31 | 32 | far >> 5 << 6, 12),
            _ => (far & 31 | 32 | (far >> 5 & 31 | 32) << 6 | far >> 10 << 12, 18),
        };
    }
    table.masks[SLOT.into()..].fill(!0);
    table
});

pub fn restore(mut form: &[u8], size: usize) -> Option<Vec<u8>> {
    let (mut code, mut end) = (room(form, size)?, 0);
    let mut places: [u32; 256] = std::array::from_fn(|token| token as u32);
    while !form.is_empty() {
        let bytes = varint::take_run(&mut form)?;
        code.get_mut(end..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
        end += bytes.len();

        let slots = varint::take_run(&mut form)?;
        for (&slot, value) in slots.iter().zip(0_u32..).filter(|&(&slot, _)| slot >= SLOT) {
            places[usize::from(slot)] = u32::from(SLOT).wrapping_sub(value);
        }
        let tokens = varint::take_run(&mut form)?;
        end += join(tokens, &places, slots.len() as u32, code.get_mut(end..)?)?;
    }
    code.truncate(end);
    Some(code)
}

/// Writes the bits of `tokens`, and gives the number of bytes. `count` values exist before them.
fn join(tokens: &[u8], places: &[u32; 256], mut count: u32, code: &mut [u8]) -> Option<usize> {
    let (table, (groups, rest)) = (&**TABLE, tokens.as_chunks::<3>());
    let last = std::array::from_fn(|at| rest.get(at).copied().unwrap_or_default());
    let (mut pending, mut width, mut end) = (0_u64, 0, 0);
    for groups in [groups, &[last]] {
        for group in groups {
            for token in group.map(usize::from) {
                let place =
                    places[token].wrapping_add(count & table.masks[token]) as usize % PLACES;
                pending |= u64::from(table.bits[place]) << width;
                width += u32::from(table.widths[place]);
                count = count.wrapping_add(table.counted[token]);
            }
            code.get_mut(end..end + 8)?.copy_from_slice(&pending.to_le_bytes());
            end += width as usize / 8;
            (pending, width) = (pending >> (width & !7), width % 8);
        }
    }
    Some(end)
}
