//! The suite's rules for when a buffer holds the numbers that a test expects.

use anyhow::{Result, bail, ensure};

use super::numbers::Format;
use super::pipeline::{self, Buffer, Expectation, Rule};

pub fn check(expectation: &Expectation, buffers: &[Buffer]) -> Result<()> {
    let actual = pipeline::buffer(buffers, &expectation.actual)?;
    let expected = pipeline::buffer(buffers, &expectation.expected)?;
    let (name, format) = (&actual.name, actual.format);
    let [found, wanted] = [actual, expected].map(|buffer| buffer.elements.concat());
    ensure!(found.len() == wanted.len(), "`{name}` and `{}` differ in size", expected.name);
    let pairs = format.words(&found).zip(format.words(&wanted)).enumerate();
    let mut faults = pairs.filter(|&(_, (a, b))| !allows(expectation, format, a, b));
    let Some((index, (found, wanted))) = faults.next() else { return Ok(()) };
    let show = |bits| match format.float(bits) {
        Some(value) => format!("{value:?} ({bits:#x})"),
        None => format.text(bits),
    };
    let (found, wanted, count) = (show(found), show(wanted), 1 + faults.count());
    bail!("`{name}`[{index}] is {found}, not {wanted}; {count} in all")
}

fn allows(rule: &Expectation, format: Format, found_bits: u64, wanted_bits: u64) -> bool {
    let floats = format.float(found_bits).zip(format.float(wanted_bits));
    let Some((found, wanted)) = floats.filter(|_| rule.rule != Rule::Exact) else {
        return found_bits == wanted_bits;
    };
    if found == wanted || found.is_nan() || wanted.is_nan() {
        return found == wanted || (found.is_nan() && wanted.is_nan());
    }
    // Halves must keep their denormals.
    let is_denormal = match format {
        Format::Float16 => false,
        Format::Float64 => wanted.is_subnormal(),
        _ => (wanted as f32).is_subnormal(),
    };
    let may_flush = is_denormal && rule.denorm_mode.as_deref().is_none_or(|mode| mode == "Any");
    if may_flush && found == 0.0 && found.is_sign_negative() == wanted.is_sign_negative() {
        return true;
    }
    // The suite does this arithmetic in floats, unless the buffer holds doubles.
    let round = |value: f64| if format == Format::Float64 { value } else { (value as f32).into() };
    let (distance, near_zero) = (round(found - wanted).abs(), round(rule.zero_tolerance));
    if rule.rule == Rule::Epsilon {
        return distance < round(rule.epsilon);
    }
    if near_zero > 0.0 && found.abs().min(wanted.abs()) <= near_zero {
        return distance <= near_zero;
    }
    // Only a half's steps are counted through zero.
    let rank = |bits: u64| match format {
        Format::Float16 if bits >= 0x8000 => 0xffff - bits,
        Format::Float16 => bits + 0x8000,
        _ => bits,
    };
    rank(found_bits).abs_diff(rank(wanted_bits)) <= rule.ulps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_stops_where_the_suite_does() {
        let (one, nan, minus_zero) = (0x3f80_0000, 0x7fc0_0000, 0x8000_0000);
        for (rule, format, found, wanted, is_allowed) in [
            ("BufferExact", Format::Float32, 0, minus_zero, false),
            ("BufferFloatULP", Format::Float32, 0, minus_zero, true),
            ("BufferFloatULP, ULPT: 2", Format::Float32, one + 2, one, true),
            ("BufferFloatULP, ULPT: 2", Format::Float32, one - 3, one, false),
            ("BufferFloatULP", Format::Float32, nan, nan + 1, true),
            ("BufferFloatULP, ULPT: 9", Format::Float32, 0x7f80_0000, 0x7f80_0001, false),
            ("BufferFloatULP", Format::Float32, 0, 5, true),
            ("BufferFloatULP", Format::Float32, minus_zero, 5, false),
            ("BufferFloatULP, DenormMode: Preserve", Format::Float32, 0, 5, false),
            ("BufferFloatULP", Format::Float16, 0, 5, false),
            ("BufferFloatULP, ULPT: 3", Format::Float16, 0x8001, 1, true),
            ("BufferFloatULP, ZeroTolerance: 0.5", Format::Float16, 0x3400, 0, true),
            ("BufferFloatEpsilon, Epsilon: 1", Format::Float32, 0, one, false),
            ("BufferFloatEpsilon, Epsilon: 1.01", Format::Float32, 0, one, true),
        ] {
            let yaml = format!("{{ Actual: a, Expected: b, Rule: {rule} }}");
            let expectation = serde_norway::from_str(&yaml).unwrap();
            assert_eq!(
                allows(&expectation, format, found, wanted),
                is_allowed,
                "{rule}: {found:x}"
            );
        }
    }
}
