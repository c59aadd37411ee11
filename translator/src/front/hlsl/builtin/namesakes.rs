//! bake finds a resource's register and binding by its name. If a namespace repeats that name,
//! glslang's SPIR-V does not say which declaration is meant.

use hashbrown::HashSet;
use rspirv::spirv::StorageClass::{StorageBuffer, Uniform, UniformConstant};

use super::needs_dxc_or;
use crate::Preprocessed;
use crate::diagnostic::Result;
use crate::front::hlsl::declarations::{Declarations, Kind};
use crate::spirv::Spirv;

pub(super) fn check(
    spirv: &Spirv,
    declarations: &Declarations,
    preprocessed: &Preprocessed,
) -> Result<()> {
    let resources = spirv.variables().filter(|&variable| {
        matches!(spirv.class_of(variable), Some(UniformConstant | Uniform | StorageBuffer))
    });
    let names: HashSet<&str> = resources
        .filter_map(|it| spirv.name(it).split(['.', '[']).next()?.rsplit("::").next())
        .collect();
    let mut seen = HashSet::new();
    let mut variables = declarations.globals().filter(|global| global.kind == Kind::Variable);
    match variables.find(|it| names.contains(it.name.text) && !seen.insert(it.name.text)) {
        Some(second) => {
            let what =
                format!("a resource `{}` beside another global of that name", second.name.text);
            Err(preprocessed.place_at(needs_dxc_or(&what, "rename one"), second.name.start).into())
        }
        None => Ok(()),
    }
}
