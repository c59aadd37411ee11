//! glslang fills a matrix with a scalar before converting it, and so reads an integer as a float.
//!
//! ```text
//! (float4x4)0  ->  (float4x4)((float)1*0)
//! ```
//!
//! The product converts the operand whatever its shape, and is still a constant if that was one.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use rspirv::spirv::Op;

use crate::front::hlsl::code::{Code, Edits, is_float, is_integer, is_matrix, matrix_type};
use crate::front::hlsl::declarations::{Declarations, Kind};
use crate::spirv::{HasId, Id, Inst, Lookup, Missing, Spirv};

const QUALIFIERS: [&str; 4] = ["const", "row_major", "column_major", "precise"];

/// Each `typedef` so far, with its scalar type if it is a matrix.
type Aliases<'a> = HashMap<&'a str, Option<&'a str>>;

pub(super) fn convert_operands(code: &Code, declarations: &Declarations, edits: &mut Edits) {
    let functions: HashSet<&str> =
        declarations.of_kind(Kind::Function).map(|function| function.name.text).collect();
    let mut aliases = Aliases::new();
    for at in code.indices() {
        let (scalar, operand) = match (code.at(at), matrix_at(code, at, &aliases)) {
            ("typedef", _) => {
                let scalar = matrix_at(code, at + 1, &aliases).map(|(scalar, _)| scalar);
                let statement = (at..code.tokens.len()).take_while(|&at| code.at(at) != ";");
                let names = statement.filter(|&at| matches!(code.at(at + 1), "," | ";"));
                let names = names.filter(|&at| code.tokens[at].is_name() && code.before(at) != "<");
                aliases.extend(names.map(|at| (code.at(at), scalar)));
                continue;
            }
            ("(", _)
                if let Some((scalar, close)) = matrix_at(code, at + 1, &aliases)
                    && close == code.partner(at)
                    && let Some(end) = operand_end(code, close + 1, &aliases) =>
            {
                (scalar, close + 1..end)
            }
            (_, Some((scalar, open)))
                if code.at(open) == "("
                    && let [only] = &code.arguments(open)[..]
                    && !only.is_empty() =>
            {
                (scalar, only.clone())
            }
            _ => continue,
        };
        // These are not constants, and glslang would repeat the product for each component.
        if has_effects(code, operand.clone(), &functions) {
            continue;
        }
        let conversion = if !is_integer(scalar) && scalar != "bool" {
            format!("(({scalar})1*(")
        } else if operand.clone().all(|at| !code.tokens[at].is_name()) {
            format!("(({scalar})(")
        } else {
            continue;
        };
        edits.insert(code.tokens[operand.start - 1].end(), conversion);
        edits.insert(code.tokens[operand.end - 1].end(), "))");
    }
}

/// The scalar type of the matrix type that starts at `at`, and the token after it.
fn matrix_at<'a>(
    code: &Code<'a>,
    mut at: usize,
    aliases: &Aliases<'a>,
) -> Option<(&'a str, usize)> {
    while QUALIFIERS.contains(&code.at(at)) {
        at += 1;
    }
    while code.at(at + 1) == ":" && code.at(at + 2) == ":" {
        at += 3;
    }
    match code.at(at) {
        "matrix" if code.at(at + 1) == "<" => Some((code.at(at + 2), code.angle_end(at + 1) + 1)),
        "matrix" => Some(("float", at + 1)),
        word => {
            let scalar = matrix_type(word).map(|(scalar, ..)| scalar);
            Some((scalar.or_else(|| *aliases.get(word)?)?, at + 1))
        }
    }
}

/// The first token after the unary expression that starts at `at`.
fn operand_end(code: &Code, mut at: usize, aliases: &Aliases) -> Option<usize> {
    let is_word = |word: &str| word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let is_digits = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let is_type = |word: &str| {
        let scalar = word.strip_suffix(['1', '2', '3', '4']).unwrap_or(word);
        is_float(scalar)
            || is_integer(word)
            || is_matrix(word)
            || matches!(scalar, "bool" | "vector" | "unsigned" | "const")
            || aliases.contains_key(word)
    };
    loop {
        let close = code.partner(at);
        match code.at(at) {
            "+" | "-" | "!" | "~" | "." => at += 1,
            // Another cast, unless it is `(int(x))`.
            "(" if is_word(code.at(close + 1))
                || is_type(code.at(at + 1))
                    && matches!(code.at(close + 1), "(" | "+" | "-" | "!" | "~" | ".")
                    && (at + 1..close).all(|at| code.at(at) != "(") =>
            {
                at = close + 1;
            }
            "(" if close > at => break at = close + 1,
            "vector" | "matrix" if code.at(at + 1) == "<" => break at = code.angle_end(at + 1) + 1,
            word if is_word(word) => break at += 1,
            _ => return None,
        }
    }
    loop {
        let last = code.before(at);
        let is_exponent = last.ends_with(['e', 'E'])
            && !last.contains(['x', 'X'])
            && (is_digits(last) || code.before(at - 1) == "." && is_digits(code.before(at - 2)));
        at = match code.at(at) {
            "(" | "[" => code.partner(at) + 1,
            "." if code.at(at + 1) == "#" => at + 3,
            "." => at + 1 + usize::from(is_word(code.at(at + 1))),
            ":" if code.at(at + 1) == ":" => at + 3,
            "+" | "-" if is_exponent || is_step(code, at) => at + 2,
            _ => return Some(at).filter(|&end| end <= code.tokens.len()),
        };
    }
}

/// Whether `++` or `--` starts at `at`.
fn is_step(code: &Code, at: usize) -> bool {
    ["++", "--"].iter().any(|step| code.text[code.tokens[at].start..].starts_with(step))
}

fn has_effects(code: &Code, mut operand: Range<usize>, functions: &HashSet<&str>) -> bool {
    operand.any(|at| match code.at(at) {
        "=" if matches!(code.before(at), "<" | ">") => code.before(at - 1) == code.before(at),
        "=" => !matches!(code.before(at), "=" | "!") && code.at(at + 1) != "=",
        word if code.at(at + 1) == "(" && code.tokens[at].is_name() => {
            functions.contains(word) || code.before(at) == "."
        }
        _ => is_step(code, at),
    })
}

/// Takes the product out again where the operand was a matrix or a vector.
pub(super) fn drop_products(spirv: &mut Spirv) {
    let is_one = |constant: Result<Id, Missing>| {
        let size = spirv.scalar_of(spirv.global(constant)?.ty())?.size();
        let one = match size {
            2 => 0x3c00,
            4 => 1_f32.to_bits().into(),
            _ => 1_f64.to_bits(),
        };
        Some(spirv.fixed_value(constant)? == one)
    };
    let needless: HashSet<Id> = spirv
        .body()
        .filter(|inst| matches!(inst.op(), Op::MatrixTimesScalar | Op::VectorTimesScalar))
        .filter(|inst| is_one(inst.id_at(1)) == Some(true))
        .flat_map(HasId::id)
        .collect();
    for inst in spirv.body_mut().filter(|inst| inst.id().is_in(&needless)) {
        inst.operands.truncate(1);
        inst.set_op(Op::CopyObject);
    }
}
