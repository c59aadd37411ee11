//! A stage's inputs and outputs: DXIL's elements, with the types and names that the source gave.

use bake_interface::{Scalar, Stage};
use rustc_hash::FxHashMap;

use super::annotations::{Annotations, Field, Matrix, scalar, source_name, widened};
use super::entry::Entry;
use super::plain_name;
use crate::llvm::{Type, TypeKind};
use crate::read::attributes::{Attributes, VaryingAttributes};
use crate::read::bitcode::{Module, Node};
use crate::read::error::{OrDamaged, Result, damaged};

/// The most rows that any element has.
const MAX_ROWS: u32 = 32;
/// Of the fields that are looked at. A signature has far fewer.
const MAX_FIELDS: u32 = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Signature {
    Input,
    Output,
    /// Patch constants, or a mesh shader's outputs for each primitive.
    Patch,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SystemValue {
    None,
    VertexId,
    InstanceId,
    Position,
    Layer,
    Viewport,
    ClipDistance,
    CullDistance,
    PrimitiveId,
    SampleIndex,
    IsFrontFace,
    Coverage,
    Target,
    Depth,
    DepthLessEqual,
    DepthGreaterEqual,
    StencilRef,
    TessFactor,
    InsideTessFactor,
    Barycentrics,
    ShadingRate,
    CullPrimitive,
}

pub struct Element {
    /// As written.
    pub semantic: String,
    pub semantic_index: u32,
    pub system_value: SystemValue,
    pub scalar: Scalar,
    /// Whether the source declares it as an `int`, which DXIL forgets of a system value.
    pub is_signed: bool,
    /// Whether it is `min16float` or its kin.
    pub is_relaxed: bool,
    /// DXIL's number for the mode.
    pub interpolation: u32,
    pub rows: u32,
    pub columns: u32,
    pub stream: u32,
    /// The lengths of its arrays, from the outermost.
    pub lengths: Vec<u32>,
    /// The rows and columns of what those hold, if it is a matrix, and whether DXIL's rows are its rows.
    pub matrix: Option<(u32, u32, bool)>,
    pub attributes: VaryingAttributes,
}

pub struct Signatures {
    /// Whether a mesh shader's `primitives` parameter stands before its `vertices`.
    pub has_primitives_first: bool,
    /// By [`Signature`], and then by the id that the code uses.
    pub elements: [Vec<Element>; 3],
    /// The source's spelling and type of each system value, by its name in capitals.
    pub spellings: FxHashMap<String, (String, Scalar)>,
}

/// A field or parameter with a semantic.
struct Leaf {
    semantic: String,
    scalar: Scalar,
    lengths: Vec<u32>,
    matrix: Option<Matrix>,
    attributes: VaryingAttributes,
}

struct Walk<'a> {
    annotations: Annotations<'a>,
    attributes: &'a Attributes,
    /// By the semantic's name in capitals, and its index.
    leaves: FxHashMap<(Signature, String, u32), Leaf>,
    signature: Signature,
    is_output: bool,
    /// The semantic of a structure, which numbers its fields in place of their own.
    inherited: Option<(&'a str, u32)>,
    /// DXC's number for the direction of a mesh shader's first varyings.
    first_output: Option<u32>,
    fields: u32,
}

impl Signatures {
    pub fn new(
        module: &Module,
        entry: &Entry,
        source: &Module,
        attributes: &Attributes,
    ) -> Result<Self> {
        let mut walk = Walk {
            annotations: Annotations::new(source),
            attributes,
            leaves: FxHashMap::default(),
            signature: Signature::Input,
            is_output: false,
            inherited: None,
            first_output: None,
            fields: 0,
        };
        if let Some(function) = source.named("dx.entryPoints").at(0).at(0).value() {
            walk.function(function, entry.name, entry.stage, false);
        }
        if let Some(name) = entry.patch_function().map(|it| module.name(it)) {
            let function = source.names.iter().find(|(_, it)| *it == name).map(|(&it, _)| it);
            function
                .into_iter()
                .for_each(|it| walk.function(it, plain_name(name), entry.stage, true));
        }
        let list = |signature: Signature| -> Result<Vec<Element>> {
            let nodes = entry.signatures().at(signature as usize).items();
            nodes.map(|node| element(module, node, signature, &walk.leaves)).collect()
        };
        let elements = [list(Signature::Input)?, list(Signature::Output)?, list(Signature::Patch)?];
        let mut leaves = Vec::from_iter(walk.leaves);
        leaves.sort_by(|a, b| a.1.semantic.cmp(&b.1.semantic));
        let spellings = leaves
            .into_iter()
            .map(|((_, name, _), leaf)| (name, (leaf.semantic, leaf.scalar)))
            .collect();
        Ok(Self { elements, spellings, has_primitives_first: walk.first_output == Some(12) })
    }
}

/// `TEXCOORD3` is `TEXCOORD` and 3.
fn split(semantic: &str) -> (&str, u32) {
    let name = semantic.trim_end_matches(|letter: char| letter.is_ascii_digit());
    (name, semantic[name.len()..].parse().unwrap_or(0))
}

impl<'a> Walk<'a> {
    fn function(
        &mut self,
        function: crate::read::bitcode::Value,
        name: &str,
        stage: Stage,
        is_patch: bool,
    ) {
        use Signature::{Input, Output, Patch};
        for (ty, direction, field) in self.annotations.parameters(function) {
            let sides: &[_] = match direction {
                0 if stage == Stage::TessEval => &[(Patch, false)],
                1 if is_patch => &[(Patch, true)],
                4 if is_patch => &[],
                0 | 3 | 4 | 9 => &[(Input, false)],
                2 => &[(Input, false), (Output, true)],
                1 | 5..=8 | 11 => &[(Output, true)],
                12 => &[(Patch, true)],
                _ => &[],
            };
            self.first_output =
                self.first_output.or(matches!(direction, 11 | 12).then_some(direction));
            // These have an element for each vertex or primitive.
            let ty = match *self.annotations.module.types.kind(ty) {
                TypeKind::Array { element, .. } if matches!(direction, 3 | 4 | 9 | 11 | 12) => {
                    element
                }
                TypeKind::Struct { .. } if matches!(direction, 3 | 4) => {
                    let module = self.annotations.module;
                    module.part(ty, 0).and_then(|points| module.part(points, 0)).unwrap_or(ty)
                }
                _ => ty,
            };
            for &side in sides {
                ((self.signature, self.is_output), self.inherited) = (side, None);
                self.field(ty, field, name, Vec::new());
            }
        }
    }

    fn field(&mut self, mut ty: Type, field: Field<'a>, owner: &str, mut lengths: Vec<u32>) {
        let module = self.annotations.module;
        self.fields += 1;
        while let &TypeKind::Array { element, length } = module.types.kind(ty) {
            lengths.push(length);
            ty = element;
        }
        let Some(scalar) = field.scalar() else {
            let starts = field.semantic().filter(|_| self.inherited.is_none()).map(split);
            self.inherited = self.inherited.or(starts);
            let owner = source_name(module.struct_name(ty)).split('<').next().unwrap_or_default();
            for (inner, field) in self.annotations.fields(ty) {
                if self.fields < MAX_FIELDS {
                    self.field(inner, field, owner, lengths.clone());
                }
            }
            self.inherited = self.inherited.filter(|_| starts.is_none());
            return;
        };
        let (own, matrix) = (field.semantic().unwrap_or_default(), field.matrix());
        let (semantic, (name, index)) = match &mut self.inherited {
            Some((name, next)) => {
                let rows = matrix.map_or(1, |matrix| matrix.vectors().0);
                let rows = lengths.iter().fold(rows, |rows, &length| rows.saturating_mul(length));
                let index = std::mem::replace(next, next.saturating_add(rows));
                (format!("{name}{index}"), (*name, index))
            }
            None => (own.into(), split(own)),
        };
        let stated = self.attributes.varyings.iter().rfind(|it| {
            it.owner == owner
                && it.semantic == own
                && it.is_output.is_none_or(|it| it == self.is_output)
        });
        let leaf = Leaf {
            semantic,
            scalar,
            lengths,
            matrix,
            attributes: stated.cloned().unwrap_or_default(),
        };
        self.leaves.entry((self.signature, name.to_ascii_uppercase(), index)).or_insert(leaf);
    }
}

fn element(
    module: &Module,
    node: Node,
    signature: Signature,
    leaves: &FxHashMap<(Signature, String, u32), Leaf>,
) -> Result<Element> {
    let number = |index| node.at(index).number().or_damaged("a signature's element");
    let (name, semantic_index) =
        (node.at(1).text().unwrap_or_default(), node.at(4).at(0).number().unwrap_or(0));
    let (rows @ 1..=MAX_ROWS, columns @ 1..=4) = (number(6)?, number(7)?) else {
        return damaged("an element's size");
    };
    let leaf = leaves.get(&(signature, name.to_ascii_uppercase(), semantic_index));
    let fits = |leaf: &&Leaf| {
        let (count, length) = leaf.matrix.map_or((1, columns), Matrix::vectors);
        length == columns
            && leaf.lengths.iter().fold(count, |all, &it| all.saturating_mul(it)) == rows
    };
    let (lengths, matrix) = match leaf.filter(fits) {
        Some(leaf) => {
            (leaf.lengths.clone(), leaf.matrix.map(|it| (it.rows, it.columns, it.row_major)))
        }
        None => (Vec::from_iter(Some(rows).filter(|&rows| rows > 1)), None),
    };
    let declared = match scalar(number(2)?).or_damaged("an element's type")? {
        Scalar::Bool => Scalar::U32,
        other => other,
    };
    let scalar = if module.has_native_halves { declared } else { widened(declared) };
    Ok(Element {
        semantic: leaf.map_or_else(|| format!("{name}{semantic_index}"), |it| it.semantic.clone()),
        semantic_index,
        system_value: system_value(number(3)?),
        scalar,
        is_signed: leaf.is_some_and(|leaf| leaf.scalar == Scalar::I32),
        is_relaxed: scalar != declared,
        interpolation: number(5)?,
        rows,
        columns,
        stream: node.at(10).tagged(0).number().unwrap_or(0),
        lengths,
        matrix,
        attributes: leaf.map(|leaf| leaf.attributes.clone()).unwrap_or_default(),
    })
}

fn system_value(kind: u32) -> SystemValue {
    match kind {
        1 => SystemValue::VertexId,
        2 => SystemValue::InstanceId,
        3 => SystemValue::Position,
        4 => SystemValue::Layer,
        5 => SystemValue::Viewport,
        6 => SystemValue::ClipDistance,
        7 => SystemValue::CullDistance,
        10 => SystemValue::PrimitiveId,
        12 => SystemValue::SampleIndex,
        13 => SystemValue::IsFrontFace,
        14 => SystemValue::Coverage,
        16 => SystemValue::Target,
        17 => SystemValue::Depth,
        18 => SystemValue::DepthLessEqual,
        19 => SystemValue::DepthGreaterEqual,
        20 => SystemValue::StencilRef,
        25 => SystemValue::TessFactor,
        26 => SystemValue::InsideTessFactor,
        28 => SystemValue::Barycentrics,
        29 => SystemValue::ShadingRate,
        30 => SystemValue::CullPrimitive,
        _ => SystemValue::None,
    }
}
