//! Gives a module's busiest global values a slot each. The slot follows from what the value means,
//! so `float` or `1.0` is the same byte in most shaders.

use std::cmp::Reverse;

#[derive(Clone, Copy, Default)]
pub struct Value {
    /// A hash of what the value is, with no id in it.
    pub meaning: u64,
    pub uses: u32,
}

pub fn mix(hash: u64, number: u64) -> u64 {
    (hash.rotate_left(29) ^ number).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Each value's slot, below `count`. Where two want one slot, the busier has it.
pub fn assign(values: &[Value], count: u8) -> Vec<Option<u8>> {
    let mut order = Vec::from_iter((0..values.len()).filter(|&at| values[at].uses > 0));
    order.sort_by_key(|&at| Reverse(values[at].uses));
    order.truncate(count.into());
    let (mut slots, mut taken) = (vec![None; values.len()], vec![false; count.into()]);
    // All first choices are settled before any second, so that one clash does not cause others.
    for turn in 0.. {
        order.retain(|&at| {
            let slot = ((values[at].meaning >> 32) + turn) % u64::from(count);
            let is_taken = std::mem::replace(&mut taken[slot as usize], true);
            slots[at] = (!is_taken).then_some(slot as u8);
            is_taken
        });
        if order.is_empty() {
            break;
        }
    }
    slots
}
