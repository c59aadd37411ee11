//! What a buffer's declaration says of its members, and the compilers lose or refuse.

use rspirv::spirv::Decoration;

use super::resources::Resource;
use crate::front::hlsl::declarations::{Declaration, Declarations, Kind};
use crate::spirv::{Inst, Missing, Shape, Spirv, TypeId, literal};

/// Puts back the `packoffset`s that were taken out for DXC.
pub(super) fn place(spirv: &mut Spirv, resources: &[Resource]) {
    for resource in resources {
        let block = spirv.content_type(resource.variable);
        let members = resource.declaration.iter().flat_map(|block| &block.members);
        for (index, member) in (0..).zip(members) {
            if let Some(offset) = member.packoffset {
                spirv.decorate((block, index), Decoration::Offset, &[literal(offset)]);
            }
        }
    }
}

/// DXC's DXIL ignores `row_major` and `pack_matrix` on a matrix that is a structured buffer's whole
/// element. Says whether this buffer's matrix was turned to match, and so needs packing again.
pub(super) fn store_by_columns(spirv: &mut Spirv, resource: &Resource) -> bool {
    let block = spirv.innermost(spirv.content_type(resource.variable));
    // HLSL's rows are SPIR-V's columns.
    if !resource.is_structured() || !spirv.has((block, 0), Decoration::ColMajor) {
        return false;
    }
    spirv.edit(|module| {
        for note in module.annotations.iter_mut().filter(|note| note.type_at(0) == block) {
            if note.operands.get(2) == Some(&Decoration::ColMajor.into()) {
                note.operands[2] = Decoration::RowMajor.into();
            }
        }
    });
    true
}

/// The members declared as `bool` or a vector or array of it, by structure and index.
pub(super) fn booleans(
    spirv: &Spirv,
    resources: &[Resource],
    declarations: &Declarations,
) -> Vec<(TypeId, u32)> {
    let fields = |owner| declarations.structures(owner).into_iter().flat_map(|it| &it.members);
    let mut pending: Vec<(Result<TypeId, Missing>, Vec<&Declaration>)> = Vec::new();
    for resource in resources {
        let members = match resource.declaration {
            Some(block) if block.kind == Kind::Block => block.members.iter().collect(),
            Some(buffer) => fields(buffer).collect(),
            None => declarations.of_kind(Kind::Variable).collect(),
        };
        let block = spirv.innermost(spirv.content_type(resource.variable));
        let element = spirv.global(block).filter(|_| resource.is_structured());
        pending.push((element.map_or(block, |block| block.type_at(0)), members));
    }
    let mut found = Vec::new();
    let mut seen = std::collections::HashSet::new();
    while let Some((ty, members)) = pending.pop() {
        let Ok(ty) = spirv.innermost(ty) else { continue };
        let (Shape::Struct(types), true) = (spirv.shape(ty), seen.insert(ty)) else { continue };
        for (index, member_type) in (0..).zip(types) {
            let name = spirv.name((ty, index));
            match members.iter().find(|member| member.name.text == name) {
                Some(member) if declarations.full_type(member).iter().any(|it| is_bool(it)) => {
                    found.push((ty, index));
                }
                Some(member) => pending.push((Ok(member_type), fields(member).collect())),
                // DXC gives a base no name.
                None => pending.push((Ok(member_type), members.clone())),
            }
        }
    }
    found
}

fn is_bool(word: &str) -> bool {
    matches!(word.strip_prefix("bool"), Some("" | "1" | "2" | "3" | "4"))
}
