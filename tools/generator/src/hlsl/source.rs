//! The code around a program: its declarations, its variables' first values, and its checksum.

use std::fmt::Write;

use super::expression::{Expression, expression};
use super::group::{Group, Mask, THREADS};
use super::maker::{Maker, TRAIL};
use super::statement::{mix, mix_into_trail};
use super::types::{INT, Kind, ONE, Scalar, UINT};
use super::variable::{Storage, Variable};

/// A thread reads the `groupshared` values of the thread this far on, in another wave if any.
const NEIGHBOUR: usize = 9;

/// The word from which each thread starts its variables.
pub fn inputs() -> [u32; THREADS] {
    let mut random = fastrand::Rng::with_seed(0);
    let mut all = [0; THREADS].map(|_| random.u32(..));
    (all[2], all[5], all[11]) = (0, !0, 1 << 31);
    all
}

pub fn globals(maker: &Maker, group: &Group) -> String {
    let mut text = String::new();
    for variable in &maker.variables {
        let values = variable.cells().map(|cell| variable.ty.scalar.literal(group.lanes[0][cell]));
        text += &match variable.storage {
            Storage::Static => format!("static {};\n", variable.declaration("")),
            Storage::Shared => {
                format!("groupshared {};\n", variable.declaration(&format!("[{THREADS}]")))
            }
            Storage::Table => {
                let values = Vec::from_iter(values).join(", ");
                format!("static const {} = {{ {values} }};\n", variable.declaration(""))
            }
            _ => continue,
        };
    }
    let members = |storage| {
        let all = maker.variables.iter().filter(|it| it.storage == storage);
        String::from_iter(all.map(|it| format!("{}; ", it.declaration(""))))
    };
    if maker.has(Storage::Shared) {
        text += "groupshared uint total;\n";
    }
    if maker.has(Storage::Constant) {
        let members = members(Storage::Constant);
        let _ = writeln!(text, "cbuffer Constants : register(b1) {{ {members}}};");
    }
    if let Some(member) = maker.variables.iter().find(|it| it.storage == Storage::Record) {
        let (prefix, class) = if member.is_writable { ("RW", 'u') } else { ("", 't') };
        let _ = writeln!(text, "struct Record {{ {}}};", members(Storage::Record));
        let _ = writeln!(text, "{prefix}StructuredBuffer<Record> records : register({class}1);");
    }
    text
}

/// Gives every variable its first value, and returns the code that does so in the shader.
pub fn start(maker: &mut Maker, group: &mut Group) -> String {
    let mut text = String::new();
    for variable in &maker.variables {
        if variable.storage == Storage::Local {
            let _ = writeln!(text, "{};", variable.declaration(""));
        }
        for cell in variable.cells() {
            let (scalar, random) = (variable.ty.scalar, &mut maker.random);
            let (common, derived) = (scalar.random(random), from_input(scalar, random));
            for (lane, input) in group.lanes.iter_mut().zip(inputs()) {
                lane[cell] = match variable.storage {
                    Storage::Constant | Storage::Table => common,
                    Storage::Record => scalar.random(random),
                    _ => derived.value(&[input.into()]),
                };
            }
            if is_in_checksum(variable) {
                let _ = writeln!(
                    text,
                    "{}{} = {};",
                    variable.path,
                    variable.subscripts(cell),
                    derived.text
                );
            }
        }
    }
    // lavapipe 26 can crash if a constant buffer is first read in a loop, and then after it.
    if let Some(first) = maker.variables.iter().find(|it| it.storage == Storage::Constant) {
        let _ = writeln!(
            text,
            "trail = trail * 31u + word({}{});",
            first.path,
            first.subscripts(first.first)
        );
        group.each(Mask::MAX, |lane| mix_into_trail(lane, first.ty.scalar.word(lane[first.first])));
    }
    if maker.has(Storage::Shared) {
        text += "if (id == 0u) total = 0u;\nGroupMemoryBarrierWithGroupSync();\n";
    }
    text
}

/// A function of the thread's input, which it takes in place of a lane.
fn from_input(scalar: Scalar, random: &mut fastrand::Rng) -> Expression {
    let (input, factor) =
        (expression("input".into(), UINT.into(), <[i128]>::to_vec), random.u64(..) | 1);
    if scalar.bits == 64 && scalar.kind != Kind::Float {
        return input.map(&format!("(@)((uint64_t)$ * {factor:#x}ull)"), scalar, move |a| {
            a * i128::from(factor)
        });
    }
    let factor = factor as u32;
    let word = input.map(&format!("($ * {factor}u)"), UINT, move |a| a * i128::from(factor));
    if !scalar.is_float() {
        return word.convert(scalar);
    }
    let (steps, limit) = scalar.grid();
    let shift = 31 - (steps * limit).ilog2();
    let pattern = format!("(@)($ >> {shift}) * (@){:?}", 1.0 / steps as f64);
    word.convert(INT).map(&pattern, scalar, move |a| (a >> shift) * ONE / steps)
}

/// The others are constant, or their bytes are compared.
fn is_in_checksum(variable: &Variable) -> bool {
    matches!(variable.storage, Storage::Local | Storage::Static | Storage::Shared)
}

/// The code that folds a thread's variables into one word, and each thread's word.
pub fn checksum(maker: &Maker, group: &Group) -> (String, Vec<u32>) {
    let mut sums = Vec::from_iter(group.lanes.iter().map(|lane| lane[TRAIL] as u32));
    let mut text = String::new();
    if maker.has(Storage::Shared) {
        text += "GroupMemoryBarrierWithGroupSync();\ntrail = trail * 31u + total;\n";
        sums.iter_mut().for_each(|sum| *sum = mix(*sum, group.total));
    }
    for variable in maker.variables[TRAIL + 1..].iter().filter(|it| is_in_checksum(it)) {
        let (path, distance) = match variable.storage {
            Storage::Shared => {
                (format!("{}[(id + {NEIGHBOUR}u) % {THREADS}u]", variable.name), NEIGHBOUR)
            }
            _ => (variable.path.clone(), 0),
        };
        for cell in variable.cells() {
            let _ =
                writeln!(text, "trail = trail * 31u + word({path}{});", variable.subscripts(cell));
            for (thread, sum) in sums.iter_mut().enumerate() {
                let value = group.lanes[(thread + distance) % THREADS][cell];
                *sum = mix(*sum, variable.ty.scalar.word(value));
            }
        }
    }
    (text + "sums[id] = trail;\n", sums)
}

/// For whoever must read a program that failed.
pub fn indent(text: &str) -> String {
    let mut depth = 0;
    let line = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let indented = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        indented
    };
    text.lines().map(line).collect()
}
