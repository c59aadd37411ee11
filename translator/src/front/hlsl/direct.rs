//! The reflection of a container that DXC wrote.

use bake_dxil::read::{Container, ReadError, describe};
use bake_interface::{
    Language, Member, PushConstants, REFLECTION_VERSION, Reflection, Resource, Target, Type,
};

use super::declarations::{Declarations, Kind};
use super::options::Options;
use crate::Entry;
use crate::reflect::filled;

pub(super) fn reflect(
    container: &Container,
    entry: &Entry,
    declarations: &Declarations,
    options: &Options,
) -> Result<Reflection, ReadError> {
    let mut reflection = describe(container, &entry.name, entry.stage)?;
    (reflection.version, reflection.target) = (REFLECTION_VERSION, Target::Dxil);
    (reflection.language, reflection.host.version) =
        (Language::Hlsl, options.shader_model.to_string());
    for resource in &mut reflection.resources {
        let shift = resource.register.map_or(0, |register| options.shifts.of(register.class));
        resource.binding = resource.binding.saturating_add(shift);
        // `ConstantBuffer<T> x` is a buffer whose one member is `x`. Its block is `T`.
        if let Some([Member { name, ty: Type::Struct(inner), .. }]) =
            resource.block.as_ref().map(|block| &block.members[..])
            && *name == resource.name
            && declarations.of_kind(Kind::Block).all(|block| block.name.text != name)
        {
            resource.block = Some(inner.clone());
        }
    }
    reflection.resources.sort_by_key(|resource| (resource.set, resource.binding));
    let mut take = |attribute| {
        let marked = declarations.globals().find(|it| it.attribute(attribute).is_some())?;
        take_constants(&mut reflection.resources, marked.name.text)
    };
    (reflection.push_constants, reflection.shader_record) =
        (take("vk::push_constant"), take("vk::shader_record_ext"));
    Ok(reflection)
}

/// To DXC, push constants and a shader record are a constant buffer, or a member of `$Globals`. They
/// are told apart as in a module, unless they share that buffer with other globals.
fn take_constants(resources: &mut Vec<Resource>, name: &str) -> Option<PushConstants> {
    let (index, block) = resources.iter().enumerate().find_map(|(index, resource)| {
        let block = resource.block.as_ref()?;
        match &block.members[..] {
            _ if resource.name == name => Some((index, block.clone())),
            [only] if only.name == name => match &only.ty {
                Type::Struct(block) => Some((index, block.clone())),
                _ => None,
            },
            _ => None,
        }
    })?;
    Some(filled!(PushConstants { name: name.into(), place: resources.remove(index).place, block }))
}
