//! Numbers in seven bits a byte, lowest first. A byte's top bit says that another follows.

#[cfg(feature = "write")]
pub fn put(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
pub fn take(bytes: &mut &[u8]) -> Option<u32> {
    let mut number = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = *bytes.split_off_first()?;
        number |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Writes a length, and then that many bytes.
#[cfg(feature = "write")]
pub fn put_run(bytes: &mut Vec<u8>, run: &[u8]) {
    put(bytes, run.len() as u32);
    bytes.extend_from_slice(run);
}

pub fn take_run<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take(bytes)? as usize;
    bytes.split_off(..length)
}

/// The step from one number to another, with its sign in the lowest bit.
#[cfg(feature = "write")]
pub fn step(from: u32, to: u32) -> u32 {
    let step = to.wrapping_sub(from) as i32;
    (step << 1 ^ step >> 31) as u32
}

#[inline]
pub fn after_step(from: u32, step: u32) -> u32 {
    from.wrapping_add(step >> 1 ^ (step & 1).wrapping_neg())
}
