//! The rows and columns through which stages pass values.

use bake_interface::Scalar;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{Program, Stage};
use crate::llvm::{Intrinsic, Module, Type, Value};

/// The discriminants of this enum and the next two are DXIL's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComponentType {
    Bool = 1,
    I16 = 2,
    U16 = 3,
    I32 = 4,
    U32 = 5,
    F16 = 8,
    F32 = 9,
    SignedNormalised = 13,
    UnsignedNormalised = 14,
}

impl ComponentType {
    pub fn in_code(self) -> Type {
        match self {
            Self::I16 | Self::U16 => Type::I16,
            Self::Bool | Self::I32 | Self::U32 => Type::I32,
            Self::F16 => Type::F16,
            Self::F32 | Self::SignedNormalised | Self::UnsignedNormalised => Type::F32,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interpolation {
    Undefined = 0,
    Constant = 1,
    Linear = 2,
    Centroid = 3,
    NoPerspective = 4,
    NoPerspectiveCentroid = 5,
    Sample = 6,
    NoPerspectiveSample = 7,
}

/// A variant's name with `SV_` before it is the semantic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SystemValue {
    None = 0,
    VertexID = 1,
    InstanceID = 2,
    Position = 3,
    RenderTargetArrayIndex = 4,
    ViewportArrayIndex = 5,
    ClipDistance = 6,
    CullDistance = 7,
    PrimitiveID = 10,
    SampleIndex = 12,
    IsFrontFace = 13,
    Coverage = 14,
    Target = 16,
    Depth = 17,
    DepthLessEqual = 18,
    DepthGreaterEqual = 19,
    StencilRef = 20,
    TessFactor = 25,
    InsideTessFactor = 26,
    Barycentrics = 28,
    ShadingRate = 29,
    CullPrimitive = 30,
}

/// The part of one varying that lies in one row of a signature, as stages must agree on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// In capitals, and without its index.
    pub semantic: String,
    pub index: u32,
    pub system_value: SystemValue,
    pub scalar: Scalar,
    pub interpolation: Interpolation,
    /// Whether it is a patch constant, or a mesh shader's output for each primitive.
    pub is_patch: bool,
    pub stream: u32,
    pub row: u32,
    pub column: u32,
    pub columns: u32,
}

impl SystemValue {
    pub fn semantic(self) -> String {
        format!("SV_{self:?}")
    }
}

#[derive(Clone, Debug)]
pub struct Element {
    pub semantic: String,
    /// The semantic index of the element's first row.
    pub index: u32,
    pub system_value: SystemValue,
    pub ty: ComponentType,
    pub interpolation: Interpolation,
    /// None for a value that has a register of its own, as depth does.
    pub row: Option<u32>,
    pub rows: u32,
    pub column: u32,
    pub columns: u32,
    /// Each stream of a geometry shader has rows of its own.
    pub stream: u32,
    /// The columns that the code reads or writes, counted from `column`.
    pub used: u32,
    /// Whether it stays in the signature even if the code does not use it.
    pub kept: bool,
}

impl Element {
    pub fn system(system_value: SystemValue, ty: ComponentType, columns: u32) -> Self {
        Self {
            semantic: system_value.semantic(),
            index: 0,
            system_value,
            ty,
            interpolation: Interpolation::Undefined,
            row: None,
            rows: 1,
            column: 0,
            columns,
            stream: 0,
            used: 0,
            kept: false,
        }
    }

    /// A system value that is one unsigned integer.
    pub fn word(system_value: SystemValue) -> Self {
        Self::system(system_value, ComponentType::U32, 1)
    }

    pub fn at(self, row: u32, column: u32) -> Self {
        Self { row: Some(row), column, ..self }
    }
}

/// An element's id in the code is its index here.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub elements: Vec<Element>,
    /// Whether the caller has chosen the rows and columns. Otherwise they follow from locations.
    pub is_packed: bool,
}

impl Signature {
    pub fn row_count(&self, stream: u32) -> u32 {
        self.scalar_count(stream).div_ceil(4)
    }

    /// One past the last scalar in use, with four to a row.
    pub fn scalar_count(&self, stream: u32) -> u32 {
        let end = |e: &Element| Some((e.row? + e.rows - 1) * 4 + e.column + e.columns);
        let elements = self.elements.iter().filter(|element| element.stream == stream);
        elements.filter_map(end).max().unwrap_or(0)
    }

    /// How many scalars its elements hold.
    pub fn size(&self) -> u32 {
        self.elements.iter().map(|element| element.rows * element.columns).sum()
    }

    pub fn has(&self, system_value: SystemValue) -> bool {
        self.elements.iter().any(|element| element.system_value == system_value)
    }

    /// An element that shares a row and column with an earlier one.
    pub fn overlapping(&self) -> Option<&Element> {
        let mut taken = FxHashSet::default();
        self.elements.iter().find(|it| {
            let rows = it.row.into_iter().flat_map(|first| first..first + it.rows);
            let mut cells =
                rows.flat_map(|row| (it.column..it.column + it.columns).map(move |at| (row, at)));
            cells.any(|cell| !taken.insert((it.stream, cell)))
        })
    }

    pub fn is_free(&self, row: u32) -> bool {
        let covers =
            |e: &Element| e.row.is_some_and(|first| (first..first + e.rows).contains(&row));
        !self.elements.iter().any(covers)
    }

    /// The stream and scalar that a call's first three arguments name, if it is in a row.
    pub fn scalar(&self, module: &Module, arguments: &[Value]) -> Option<(usize, usize)> {
        let [id, row, column] = [0, 1, 2].map(|at| module.bits(arguments[at]));
        let element = &self.elements[id? as usize];
        let scalar = (element.row? + row? as u32) * 4 + element.column + column? as u32;
        Some((element.stream as usize, scalar as usize))
    }

    /// Renumbers the rows so that none is empty. The elements must be sorted, and one row high.
    fn close_gaps(&mut self) {
        let mut rows: Vec<_> = self.elements.iter().filter_map(|element| element.row).collect();
        rows.dedup();
        for row in self.elements.iter_mut().filter_map(|element| element.row.as_mut()) {
            *row = rows.partition_point(|other| other < row) as u32;
        }
    }

    /// Notes which columns `calls` use, drops the elements that nothing needs, and sorts the rest.
    fn settle(&mut self, module: &mut Module, calls: &[Value]) {
        let argument =
            |module: &Module, call, at: usize| module.bits(module.operands(call)[at]).unwrap_or(0);
        for &call in calls {
            self.elements[argument(module, call, 0) as usize].used |=
                1 << argument(module, call, 2);
        }
        let mut ids = vec![0; self.elements.len()];
        let mut elements: Vec<_> = self.elements.drain(..).enumerate().collect();
        elements.retain(|(_, element)| element.kept || element.used != 0);
        elements.sort_by_key(|(_, it)| (it.stream, it.row.unwrap_or(u32::MAX), it.column));
        for (old, element) in elements {
            ids[old] = self.elements.len() as u32;
            self.elements.push(element);
        }
        for &call in calls {
            let id = module.int(ids[argument(module, call, 0) as usize]);
            module.set_operand(call, 0, id);
        }
    }
}

/// One of a shader's three signatures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Inputs,
    Outputs,
    Patch,
}

impl Side {
    /// The signature whose element a call names.
    pub fn of(intrinsic: Intrinsic) -> Option<Self> {
        use Intrinsic::*;
        Some(match intrinsic {
            LoadInput | EvaluateAtCentroid | EvaluateAtOffset | EvaluateAtSample
            | AttributeAtVertex => Self::Inputs,
            StoreOutput | StoreVertex | LoadControlPoint => Self::Outputs,
            LoadPatchConstant | StorePatchConstant | StorePrimitive => Self::Patch,
            _ => return None,
        })
    }
}

impl Program {
    /// Fits the signatures to the code, once that is final.
    pub fn settle_signatures(&mut self) {
        let calls = |side| -> Vec<Value> {
            self.calls().filter(|call| Side::of(call.1) == Some(side)).map(|call| call.0).collect()
        };
        let [inputs, outputs, patch] = [Side::Inputs, Side::Outputs, Side::Patch].map(calls);
        self.inputs.settle(&mut self.module, &inputs);
        self.outputs.settle(&mut self.module, &outputs);
        self.patch.settle(&mut self.module, &patch);
        // A mesh shader's two signatures link by semantic, and must fit in 32 rows together.
        if matches!(self.stage, Stage::Mesh(_)) && !self.outputs.is_packed {
            self.outputs.close_gaps();
            self.patch.close_gaps();
        }
    }
}
