//! The `vk::` attributes of DXC's syntax tree, as the DXIL reader takes them.

use bake_dxil::read::{Attributes, GlobalAttributes, Role, VaryingAttributes};
use bake_interface::Register;

use super::declarations::{Declaration, Kind};
use super::mend::formats::format_named;
use super::tree::Tree;
use crate::diagnostic::Result;

/// Those that only say where something goes. Any other changes the code, which DXIL does not show.
pub(super) const PLACING: [&str; 8] = [
    "vk::binding",
    "vk::builtin",
    "vk::counter_binding",
    "vk::image_format",
    "vk::index",
    "vk::location",
    "vk::push_constant",
    "vk::shader_record_ext",
];

/// False only for a preprocessed text that cannot name the namespace, which saves asking DXC.
pub(super) fn may_have_vulkan(text: &str) -> bool {
    text.match_indices("vk").any(|(at, _)| text[at + 2..].trim_start().starts_with("::"))
}

/// The inner error says what only DXC's SPIR-V back end can write.
pub(super) fn for_reader(tree: &Tree) -> Result<Result<Attributes, String>> {
    let others = tree.vulkan_attributes.keys().filter(|name| !PLACING.contains(&name.as_str()));
    if let Some(name) = others.min() {
        return Ok(Err(format!("the source has `{name}`")));
    }
    let is_other_builtin =
        |it: &Declaration| it.attribute("vk::builtin").is_some_and(|it| it.argument != "PointSize");
    if tree.declarations.0.iter().any(|it| it.any(&is_other_builtin)) {
        return Ok(Err("the source has `vk::builtin`".into()));
    }
    if tree.declarations.0.iter().any(|it| it.any(&has_nameless_varying)) {
        return Ok(Err(
            "a varying has a `vk::` attribute, and no semantic or its structure no name".into(),
        ));
    }
    let globals = tree.declarations.globals().map(global).collect::<Result<_>>()?;
    let mut varyings = Vec::new();
    for owner in
        tree.declarations.0.iter().filter(|it| matches!(it.kind, Kind::Struct | Kind::Function))
    {
        let is_function = owner.kind == Kind::Function;
        let name = if is_function {
            owner.name.text.into()
        } else {
            [&owner.namespaces, owner.name.text].concat()
        };
        varyings.extend(varying(owner, &name, Some(true)));
        for member in &owner.members {
            let has = |word| member.ty.contains(&word);
            let is_both = !is_function || has("inout") || has("in") && has("out");
            varyings.extend(varying(member, &name, (!is_both).then(|| has("out"))));
        }
    }
    Ok(Ok(Attributes { globals, varyings }))
}

/// The reader finds a varying's attributes by its structure's name and its own semantic.
fn has_nameless_varying(owner: &Declaration) -> bool {
    let is_marked = |it: &Declaration| {
        ["vk::location", "vk::index", "vk::builtin"].iter().any(|name| it.attribute(name).is_some())
    };
    let is_unnamed = owner.kind == Kind::Struct && ["struct", "class"].contains(&owner.name.text);
    is_marked(owner) && owner.semantic.is_none()
        || is_unnamed && owner.members.iter().any(is_marked)
}

fn number(declaration: &Declaration, attribute: &str) -> Option<u32> {
    declaration.attribute(attribute)?.argument.parse().ok()
}

fn global(declaration: &Declaration) -> Result<GlobalAttributes> {
    let has = |name| declaration.attribute(name).is_some();
    let format = declaration.attribute("vk::image_format").map(|it| format_named(it.argument));
    let registers = declaration.registers.iter();
    let space = declaration.space.unwrap_or(0);
    Ok(GlobalAttributes {
        name: declaration.name.text.into(),
        is_block: declaration.kind == Kind::Block,
        registers: registers.map(|&(class, index)| Register { class, index, space }).collect(),
        binding: number(declaration, "vk::binding"),
        set: declaration.attribute("vk::binding").and_then(|it| it.others[0].parse().ok()),
        counter_binding: number(declaration, "vk::counter_binding"),
        format: format.transpose()?,
        role: match (has("vk::push_constant"), has("vk::shader_record_ext")) {
            (true, _) => Role::PushConstants,
            (_, true) => Role::ShaderRecord,
            _ => Role::Bound,
        },
    })
}

fn varying(
    declaration: &Declaration,
    owner: &str,
    is_output: Option<bool>,
) -> Option<VaryingAttributes> {
    Some(VaryingAttributes {
        semantic: declaration.semantic.filter(|_| !declaration.attributes.is_empty())?.into(),
        owner: owner.into(),
        is_output,
        location: number(declaration, "vk::location"),
        blend_index: number(declaration, "vk::index"),
        is_point_size: declaration.attribute("vk::builtin").is_some(),
    })
}
