//! Stands in for the intrinsics that a compiler turns into the wrong SPIR-V.
//!
//! A call is renamed to a function that is defined ahead of the text. The new name is as long as
//! the old, so messages keep their columns.

use super::code::{Code, Edits};
use super::declarations::{Declaration, Declarations, Kind};
use crate::front::tokens::Token;

struct Intrinsic {
    name: &'static str,
    /// Whether DXC needs it too.
    for_dxc: bool,
    /// Each overload's result, parameter types and body. The parameters are `a`, `b` and `c`, and
    /// `#` stands for each length of vector. A body with `$` is the value of each component.
    overloads: &'static [(&'static str, &'static [&'static str], &'static str)],
}

const INTRINSICS: [Intrinsic; 10] = [
    // The products are summed in 32 bits.
    Intrinsic {
        name: "dot2add",
        for_dxc: true,
        overloads: &[(
            "float",
            &["half2", "half2", "float"],
            "return c + dot((float2)a, (float2)b);",
        )],
    },
    Intrinsic {
        name: "lit",
        for_dxc: true,
        overloads: &[(
            "float4",
            &["float", "float", "float"],
            "return float4(1, a < 0 ? 0.0 : a, a < 0 || b < 0 ? 0.0 : pow(b, c), 1);",
        )],
    },
    Intrinsic {
        name: "msad4",
        for_dxc: true,
        overloads: &[(
            "uint4",
            &["uint", "uint2", "uint4"],
            "uint4 w = uint4(b.x, b.x >> 8 | b.y << 24, b.x >> 16 | b.y << 16, b.x >> 24 | b.y << 8); \
             for (uint s = 0; s < 32; s += 8) { uint4 r = a >> s & 255; uint4 v = w >> s & 255; \
             if (r.x != 0) c += max(r, v) - min(r, v); } return c;",
        )],
    },
    Intrinsic {
        name: "sign",
        for_dxc: false,
        overloads: &[
            ("int#", &["float#"], "return (int#)sign(a);"),
            ("int#", &["int#"], "return sign(a);"),
            ("uint#", &["uint#"], "return min(a, (uint#)1);"),
        ],
    },
    Intrinsic {
        name: "ldexp",
        for_dxc: false,
        overloads: &[("float#", &["float#", "float#"], "return a * exp2(b);")],
    },
    // glslang folds constants to the divisor's sign.
    Intrinsic {
        name: "fmod",
        for_dxc: false,
        overloads: &[("float#", &["float#", "float#"], "return a % b;")],
    },
    Intrinsic {
        name: "countbits",
        for_dxc: false,
        overloads: &[
            ("uint#", &["int#"], "return countbits((uint#)a);"),
            ("uint#", &["uint#"], "return countbits(a);"),
        ],
    },
    Intrinsic {
        name: "firstbithigh",
        for_dxc: false,
        overloads: &[
            ("uint#", &["int#"], "return (uint#)firstbithigh(a);"),
            ("uint#", &["uint#"], "return firstbithigh(a);"),
        ],
    },
    Intrinsic {
        name: "firstbitlow",
        for_dxc: false,
        overloads: &[
            ("uint#", &["int#"], "return firstbitlow((uint#)a);"),
            ("uint#", &["uint#"], "return firstbitlow(a);"),
        ],
    },
    // glslang gives one answer for a whole vector.
    Intrinsic {
        name: "WaveActiveAllEqual",
        for_dxc: false,
        overloads: &[
            ("bool#", &["float#"], "WaveActiveAllEqual(a.$)"),
            ("bool#", &["double#"], "WaveActiveAllEqual(a.$)"),
            ("bool#", &["int#"], "WaveActiveAllEqual(a.$)"),
            ("bool#", &["uint#"], "WaveActiveAllEqual(a.$)"),
            ("bool#", &["bool#"], "WaveActiveAllEqual((uint)a.$)"),
        ],
    },
];

fn stand_in(name: &str) -> String {
    let (most, last) = name.split_at(name.len() - 2);
    most.to_owned() + &last.to_ascii_uppercase()
}

fn statements(result: &str, body: &str, length: usize) -> String {
    if !body.contains('$') {
        return body.into();
    }
    let components = ["x", "y", "z", "w"].map(|component| body.replace('$', component));
    format!("return {result}({});", components[..length].join(", "))
}

/// `calls` are those that DXC found to be of intrinsics.
pub(super) fn replace_for_dxc(calls: &[Token], edits: &mut Edits) {
    for intrinsic in INTRINSICS.iter().filter(|intrinsic| intrinsic.for_dxc) {
        let mut own = Vec::from_iter(calls.iter().filter(|call| call.text == intrinsic.name));
        // A template's calls are listed for each of its instances.
        own.sort_by_key(|call| call.start);
        own.dedup_by_key(|call| call.start);
        intrinsic.replace(&own, &[], edits);
    }
}

/// The source's own overloads are renamed too.
pub(super) fn replace_for_glslang(
    code: &Code,
    declarations: &Declarations,
    entry: &str,
    edits: &mut Edits,
) {
    for intrinsic in INTRINSICS.iter().filter(|intrinsic| intrinsic.name != entry) {
        let calls = Vec::from_iter(code.calls(intrinsic.name).map(|at| &code.tokens[at]));
        let own =
            declarations.of_kind(Kind::Function).filter(|own| own.name.text == intrinsic.name);
        intrinsic.replace(&calls, &Vec::from_iter(own), edits);
    }
}

impl Intrinsic {
    /// Renames the calls, and defines each overload that is not among `own`.
    fn replace(&self, calls: &[&Token], own: &[&Declaration], edits: &mut Edits) {
        if calls.is_empty() {
            return;
        }
        let (new, mut definitions) = (stand_in(self.name), String::new());
        calls.iter().for_each(|call| edits.replace(call, &new));
        for (result, types, body) in self.overloads {
            let lengths: &[&str] = if result.contains('#') { &["", "2", "3", "4"] } else { &[""] };
            for length in lengths {
                let types: Vec<String> = types.iter().map(|ty| ty.replace('#', length)).collect();
                let is_taken = own.iter().any(|own| {
                    own.members.iter().filter_map(|each| each.ty.last()).eq(types.iter())
                });
                if !is_taken {
                    let named = types.iter().zip('a'..).map(|(ty, name)| format!("{ty} {name}"));
                    let parameters = named.collect::<Vec<_>>().join(", ");
                    let body = statements(result, body, length.parse().unwrap_or(1));
                    definitions +=
                        &format!("{result} {new}({parameters}) {{ {body} }} ").replace('#', length);
                }
            }
        }
        edits.insert(0, definitions + "\n#line 1\n");
    }
}

/// A compiler's log, with the names that the source has.
pub(super) fn restore(log: &str) -> String {
    INTRINSICS.iter().fold(log.into(), |log, Intrinsic { name, .. }| {
        log.replace(&format!("'{}'", stand_in(name)), &format!("'{name}'"))
    })
}
