//! An entry point's inputs and outputs, and the C++ that calls it with them.

use std::fmt::Write;

use bake_interface::Scalar;

use super::declaration::{self, Declaration};
use super::{failed, text};
use crate::Shader;
use crate::error::{Error, Result};
use crate::number::Encoding;

const SCALARS: [(&str, Scalar); 9] = [
    ("float", Scalar::F32),
    ("half", Scalar::F16),
    ("int", Scalar::I32),
    ("uint", Scalar::U32),
    ("short", Scalar::I16),
    ("ushort", Scalar::U16),
    ("char", Scalar::I8),
    ("uchar", Scalar::U8),
    ("bool", Scalar::Bool),
];

#[derive(Default)]
pub struct Entry {
    /// C++, for the stand-in library.
    pub source: String,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub discards: bool,
}

/// A scalar or a vector that goes into the function or comes out of it.
pub struct Port {
    pub role: Role,
    pub encoding: Encoding,
    pub width: u32,
    /// Its index, if it is an element of an array.
    pub element: u32,
    pub interpolation: Interpolation,
}

#[derive(Debug, PartialEq)]
pub enum Role {
    /// A vertex attribute, or what one stage passes to the next.
    Varying {
        location: u32,
        component: u32,
    },
    Colour {
        location: u32,
        blend_index: u32,
    },
    /// By the name of its attribute.
    BuiltIn(String),
}

#[derive(Clone, Copy)]
pub enum Interpolation {
    Perspective,
    Linear,
    Flat,
}

fn unreadable(text: &str) -> Error {
    Error::Unsupported(format!("a function with `{}` on the CPU", text.trim()))
}

impl Role {
    fn of(declared: &Declaration) -> Option<Self> {
        if let Some(location) = declared.index("color") {
            return Some(Self::Colour {
                location,
                blend_index: declared.index("index").unwrap_or(0),
            });
        }
        if let Some(location) = declared.index("attribute") {
            return Some(Self::Varying { location, component: 0 });
        }
        let Some(place) = declared.argument("user").and_then(|it| it.strip_prefix("locn")) else {
            return Some(Self::BuiltIn(declared.attributes.first()?.0.into()));
        };
        let (location, component) = place.split_once('_').unwrap_or((place, "0"));
        Some(Self::Varying { location: location.parse().ok()?, component: component.parse().ok()? })
    }
}

impl Port {
    fn of(declared: &Declaration, element: u32) -> Option<Self> {
        let inner = declared.ty.strip_prefix("interpolant<").and_then(|it| it.split(',').next());
        let ty = inner.unwrap_or(declared.ty);
        let scalar = ty.trim_end_matches(['2', '3', '4']);
        let has = |end| declared.attributes.iter().any(|it| it.0.ends_with(end));
        let interpolation = match () {
            () if has("flat") => Interpolation::Flat,
            () if has("no_perspective") || declared.ty.contains("no_perspective") => {
                Interpolation::Linear
            }
            () => Interpolation::Perspective,
        };
        Some(Self {
            role: Role::of(declared)?,
            encoding: SCALARS.iter().find(|it| it.0 == scalar)?.1.into(),
            width: ty[scalar.len()..].parse().unwrap_or(1),
            element,
            interpolation,
        })
    }

    /// The name of its attribute if it is a built-in, and otherwise nothing.
    pub fn builtin(&self) -> &str {
        if let Role::BuiltIn(name) = &self.role { name } else { "" }
    }
}

/// Adds a port for each member of a structure, and gives the statements that call `function` on them.
fn pass_members(
    ports: &mut Vec<Port>,
    members: Vec<&str>,
    function: &str,
    variable: &str,
) -> Result<String> {
    let mut statements = String::new();
    for member in members {
        let declared = Declaration::read(member).ok_or_else(|| unreadable(member))?;
        for element in 0..declared.length.unwrap_or(1) {
            let index = declared.length.map_or(String::new(), |_| format!("[{element}]"));
            let _ = writeln!(
                statements,
                "{function}({variable}.{}{index}, {});",
                declared.name,
                ports.len()
            );
            ports.push(Port::of(&declared, element).ok_or_else(|| unreadable(member))?);
        }
    }
    Ok(statements)
}

impl Entry {
    /// `constants` are the function constants that the host sets: each one's index and bytes.
    pub fn read(shader: &Shader, constants: &[(u32, Vec<u8>)]) -> Result<Self> {
        let msl = str::from_utf8(&shader.code).map_err(failed)?;
        let name = &shader.reflection.entry_point;
        let missing = || failed(format!("the code has no function `{name}`"));
        let (result, parameters) = declaration::signature(msl, name).ok_or_else(missing)?;
        let mut entry = Self { discards: msl.contains("discard_fragment()"), ..Self::default() };
        let (mut body, mut arguments) = (String::new(), Vec::new());
        for parameter in parameters {
            let declared = Declaration::read(parameter).ok_or_else(|| unreadable(parameter))?;
            let (ty, (attribute, index)) = (declared.ty, declared.attributes[0]);
            arguments.push(match attribute {
                "buffer" => format!("__buffer<{ty}>::at({index})"),
                "texture" | "sampler" => format!("__handles<{ty}>(__call::{attribute}, {index})"),
                "stage_in" => {
                    let members = declaration::members(msl, ty);
                    let reads = pass_members(&mut entry.inputs, members, "__read", "__in")?;
                    let _ = write!(body, "{ty} __in;\n{reads}");
                    "__in".into()
                }
                _ => {
                    entry.inputs.push(Port::of(&declared, 0).ok_or_else(|| unreadable(parameter))?);
                    format!("__input<{ty}>({})", entry.inputs.len() - 1)
                }
            });
        }
        let kept = if result == "void" { "" } else { "auto __out = " };
        let mut members = declaration::members(msl, result);
        // With no attribute, this is a varying that nothing reads.
        members.retain(|member| member.trim() != "float gl_PointSize");
        let writes = pass_members(&mut entry.outputs, members, "__write", "__out")?;
        entry.source = format!(
            "{}\nstatic void __body() {{\n{body}{kept}{name}({});\n{writes}}}\n__ENTRY(__body)\n",
            text::as_cpp(msl, constants),
            text::as_cpp(&arguments.join(", "), &[]),
        );
        Ok(entry)
    }
}
