//! An entry point's inputs and outputs, location by location.

use bake_interface::contract::{Capture, Varying};
use bake_interface::{Stage, Type};
use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, StorageClass};

use super::Result;
use super::types::Types;
use super::uses::Uses;
use crate::spirv::{About, Id, Inst, Shape, Spirv};

/// No device has more than a few dozen.
const MAX_LOCATIONS: usize = 4096;

/// The inputs leave out built-ins, but for the draw's bases: those change what HLSL's ids mean.
pub fn read(
    types: &Types,
    entry: &Instruction,
    stage: Stage,
    uses: &Uses,
) -> Result<(Vec<Varying>, Vec<Varying>)> {
    let side = |class| {
        let mut list =
            List { types, uses, is_output: class == StorageClass::Output, rows: Vec::new() };
        for variable in entry.ids().skip(1).filter(|&it| types.spirv.class_of(it) == Some(class)) {
            let has_vertices = match (stage, class) {
                (Stage::TessControl, _) | (Stage::Mesh, StorageClass::Output) => true,
                (Stage::TessEval | Stage::Geometry, StorageClass::Input) => true,
                _ => types.spirv.has(variable, Decoration::PerVertexKHR),
            };
            list.variable(variable, has_vertices)?;
        }
        let is_base = |row: &Varying| matches!(&*row.name, "BaseVertex" | "BaseInstance");
        list.rows.retain(|row| class == StorageClass::Output || !row.is_builtin || is_base(row));
        Result::Ok(list.rows)
    };
    Ok((side(StorageClass::Input)?, side(StorageClass::Output)?))
}

struct List<'a> {
    types: &'a Types<'a>,
    uses: &'a Uses,
    is_output: bool,
    rows: Vec<Varying>,
}

/// The indices by which the code reaches into a value. An empty list stands for all of it.
type Paths<'a> = [&'a [Option<u32>]];

impl List<'_> {
    /// With `has_vertices`, a variable that is not a patch's has an element for each vertex.
    fn variable(&mut self, variable: Id, has_vertices: bool) -> Result<()> {
        let (types, spirv) = (self.types, self.types.spirv);
        let mut ty = spirv.content_type(variable).map_err(|missing| missing.to_string())?;
        let name = types.name(variable)?;
        // DXC names a varying after its semantic.
        let name =
            ["in.var.", "out.var."].iter().find_map(|it| name.strip_prefix(it)).unwrap_or(name);
        let is_used = self.uses.globals.contains(&variable);
        let plain = Varying { name: name.into(), is_used, ..Varying::default() };
        let mut whole = decorated(spirv, variable.into(), plain);

        let mut skipped = 0;
        if let Shape::Array { element, .. } = types.shape(ty, 0)?
            && has_vertices
            && !whole.is_patch
        {
            (ty, skipped) = (element, 1);
        }
        let paths = self.uses.paths.get(&variable).into_iter().flatten();
        let paths = Vec::from_iter(paths.map(|it| it.get(skipped..).unwrap_or_default()));
        let Type::Struct(block) = types.describe(ty, None, 0)? else {
            return self.add(&types.describe(ty, None, 0)?, &paths, &mut whole);
        };
        for (member, index) in block.members.iter().zip(0..) {
            let paths = self.inside(&paths, index)?;
            let is_used = !paths.is_empty();
            let plain = Varying { name: member.name.clone(), is_used, ..whole.clone() };
            let mut row = decorated(spirv, (ty, index).into(), plain);
            self.add(&member.ty, &paths, &mut row)?;
            whole.location = row.location;
        }
        Ok(())
    }

    /// The rest of each path that may lead into one element, column or member.
    fn inside<'p>(&self, paths: &Paths<'p>, index: u32) -> Result<Vec<&'p [Option<u32>]>> {
        self.types.spend(paths.len() / 16)?;
        let rest = |&path: &&'p [Option<u32>]| match path {
            [] => Some(path),
            [first, rest @ ..] => first.is_none_or(|it| it == index).then_some(rest),
        };
        Ok(paths.iter().filter_map(rest).collect())
    }

    fn add_parts<'t>(
        &mut self,
        parts: impl Iterator<Item = &'t Type>,
        paths: &Paths,
        next: &mut Varying,
    ) -> Result<()> {
        for (part, index) in parts.zip(0..=u32::MAX) {
            self.add(part, &self.inside(paths, index)?, next)?;
        }
        Ok(())
    }

    /// Adds a row like `next` for each location of `ty`, and leaves `next` at the one after them.
    fn add(&mut self, ty: &Type, paths: &Paths, next: &mut Varying) -> Result<()> {
        self.types.spend(1 + next.name.len() / 32)?;
        if self.rows.len() > MAX_LOCATIONS {
            return Err(format!("it has varyings at over {MAX_LOCATIONS} locations"));
        }
        let (scalar, components) = match *ty {
            _ if next.is_builtin => Default::default(),
            Type::Scalar { scalar } => (scalar, 1),
            Type::Vector { scalar, length } => (scalar, length),
            Type::Matrix { scalar, rows: length, columns, .. } => {
                let column = Type::Vector { scalar, length };
                return self.add_parts((0..columns).map(|_| &column), paths, next);
            }
            Type::Array { ref element, length, .. } => {
                return self.add_parts((0..length.unwrap_or(1)).map(|_| &**element), paths, next);
            }
            Type::Struct(ref block) => {
                return self.add_parts(block.members.iter().map(|it| &it.ty), paths, next);
            }
            _ => Default::default(),
        };
        // Each location of an output is written, or not, on its own.
        let is_used = next.is_used && !(self.is_output && paths.is_empty());
        self.rows.push(Varying { scalar, components, is_used, ..next.clone() });
        let locations = if scalar.size() == 8 && components > 2 { 2 } else { 1 };
        next.location = next.location.map(|location| location.saturating_add(locations));
        Ok(())
    }
}

/// `row`, with what the decorations of a variable or member say.
fn decorated(spirv: &Spirv, about: About, mut row: Varying) -> Varying {
    use Decoration::{Centroid, Flat, NoPerspective, Sample};
    let number = |decoration| spirv.number(about, decoration);
    row.location = number(Decoration::Location).or(row.location);
    row.component = number(Decoration::Component).unwrap_or(row.component);
    row.index = number(Decoration::Index).or(number(Decoration::Stream)).unwrap_or(row.index);
    row.capture = Capture {
        buffer: number(Decoration::XfbBuffer).unwrap_or(row.capture.buffer),
        offset: number(Decoration::Offset).or(row.capture.offset),
        stride: number(Decoration::XfbStride).unwrap_or(row.capture.stride),
    };
    row.is_patch |= spirv.has(about, Decoration::Patch);
    if let Some(builtin) = spirv.builtin(about) {
        (row.name, row.location, row.is_builtin) = (format!("{builtin:?}"), None, true);
    }
    let stated = [Flat, NoPerspective, Centroid, Sample].into_iter();
    for word in stated.filter(|&it| spirv.has(about, it)).map(|it| format!("{it:?}")) {
        row.interpolation = format!("{} {}", row.interpolation, word.to_lowercase()).trim().into();
    }
    row
}
