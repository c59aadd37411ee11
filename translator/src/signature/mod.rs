//! The rows and columns in which an HLSL stage passes its varyings on Direct3D 12.
//!
//! ```text
//! float4 p : SV_Position; float2 uv : UV; float3 n : NORMAL; float fog : FOG;
//!
//! as DXC packs them          by location
//! 0  p   p   p   p           0  p   p   p   p
//! 1  uv  uv  fog             1  uv  uv
//! 2  n   n   n               2  n   n   n
//!                            3  fog
//! ```
//!
//! Two stages link only if each varying has the same place in both. So bake's writer packs as DXC
//! does, and from DXC's own signature where there is one. It goes by location where it cannot.

mod declared;
mod packing;

use std::collections::{BTreeMap, BTreeSet};

pub use bake_dxil::{Field, SystemValue};
use bake_interface::{Scalar, Stage};
use rspirv::spirv::StorageClass;
use serde::{Deserialize, Serialize};

pub use self::declared::{Passed, passed};
pub use self::packing::ROWS;
use crate::spirv::Id;
use bake_dxil::read::Container;

/// The inputs and then the outputs. A vertex shader's inputs and a pixel shader's colours are not
/// between stages, and are left empty.
pub type Sides<T> = [T; 2];

pub const CLASSES: Sides<StorageClass> = [StorageClass::Input, StorageClass::Output];

/// Which of a stage's sides face another stage's signature.
pub fn linked_sides(stage: Stage) -> Sides<bool> {
    match stage {
        Stage::Vertex | Stage::Mesh => [false, true],
        Stage::Fragment => [true, false],
        Stage::TessControl | Stage::TessEval | Stage::Geometry => [true, true],
        _ => [false, false],
    }
}

/// What a container passes between stages, whoever wrote it.
pub fn of_container(container: &[u8], stage: Stage) -> Option<Sides<Vec<Field>>> {
    let part = Container::read(container)?.pipeline_state()?;
    let [inputs, outputs, patch] = bake_dxil::read_fields(part)?;
    let mut sides = [inputs, outputs];
    sides[usize::from(stage != Stage::TessEval)].extend(patch);
    for (side, is_linked) in sides.iter_mut().zip(linked_sides(stage)) {
        side.retain(|_| is_linked);
    }
    Some(sides)
}

/// What DXC says of a module's varyings, and SPIR-V cannot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hints {
    /// DXC's signatures for the module's own text, where the module is not enough to pack them.
    pub packed: Option<Sides<Vec<Field>>>,
    /// Whether each matrix is column-major. One whose orientation is not known is left out.
    pub column_major: BTreeMap<Id, bool>,
}

/// One side of a stage.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// As DXC's container has it, if there is one.
    pub direct: Option<Vec<Field>>,
    /// As bake's writer packs it. `None` if that goes by location, or there is no module.
    pub written: Option<Vec<Field>>,
    /// Whether the source states the locations, so that they must decide the rows.
    pub is_stated: bool,
    /// The variables that `written` has a row for each column of.
    pub column_major: BTreeSet<Id>,
}

impl Signature {
    /// `direct` is the container's side, and `own` that of the module's text.
    pub fn new(
        varyings: &[Passed],
        stage: Stage,
        hints: &Hints,
        [direct, own]: [Option<&Vec<Field>>; 2],
    ) -> Self {
        let declared = declared::elements(varyings, hints);
        let written = declared.and_then(|elements| {
            let fields = Vec::from_iter(elements.iter().flatten());
            let adopted = [direct, own].into_iter().flatten().find_map(|it| adopted(it, &fields));
            adopted.or_else(|| is_enough(varyings, stage).then(|| packing::pack(elements))?)
        });
        let variables = varyings.iter().map(|it| it.variable);
        let column_major =
            variables.filter(|it| hints.column_major.get(it) == Some(&true)).collect();
        Self { direct: direct.cloned(), written, is_stated: false, column_major }
    }

    /// Whether a partner would see no difference between DXC's container and bake's.
    pub fn is_exact(&self) -> bool {
        self.direct.is_none() || self.direct == self.written
    }
}

/// Whether the module alone tells how DXC packs these varyings. DXC's SPIR-V has interpolation modes
/// only in some stages, and joins the clip or cull distances into one array.
pub fn is_enough(varyings: &[Passed], stage: Stage) -> bool {
    matches!(stage, Stage::Vertex | Stage::Mesh | Stage::Fragment)
        && !varyings.iter().any(|it| is_distance(it.system_value))
}

pub fn is_distance(value: SystemValue) -> bool {
    matches!(value, SystemValue::ClipDistance | SystemValue::CullDistance)
}

pub fn is_namesake(one: &Field, two: &Field) -> bool {
    (&one.semantic, one.index) == (&two.semantic, two.index)
}

/// DXC's signature with the module's types, if it has a place for just what the module declares.
/// The types differ for `min16float` and its kin, which the writer widens.
fn adopted(packed: &[Field], declared: &[&Field]) -> Option<Vec<Field>> {
    use SystemValue::{ClipDistance, CullDistance, InsideTessFactor, TessFactor};
    // SPIR-V has all the factors of a quad in every domain.
    let is_array = |it: &Field| {
        is_distance(it.system_value) || matches!(it.system_value, TessFactor | InsideTessFactor)
    };
    let is_same = |one: &Field, two: &Field| {
        is_namesake(one, two)
            && (one.is_patch, one.stream, one.columns) == (two.is_patch, two.stream, two.columns)
    };
    let has_place = |own: &&Field| is_array(own) || packed.iter().any(|it| is_same(own, it));
    let has_as_many = |kind| {
        let columns = |it: &Field| if it.system_value == kind { it.columns } else { 0 };
        packed.iter().map(columns).sum::<u32>() == declared.iter().copied().map(columns).sum()
    };
    let fits =
        declared.iter().all(has_place) && has_as_many(ClipDistance) && has_as_many(CullDistance);
    let typed = |field: &Field| {
        let scalar = match declared.iter().find(|own| is_same(own, field)) {
            _ if is_array(field) => Scalar::F32,
            // An unvalidated signature may give a system value a type that Direct3D refuses.
            Some(own) if own.system_value != SystemValue::None => own.scalar,
            Some(own) if own.scalar.size() != field.scalar.size() => own.scalar,
            Some(_) => field.scalar,
            None => return None,
        };
        Some(Field { scalar, ..field.clone() })
    };
    packed.iter().map(typed).collect::<Option<_>>().filter(|_| fits)
}
