//! How messages name a resource, and which kinds of resource can share a slot.

use bake_interface::{Count, Resource, ResourceKind};

/// A set, and an index into its `bindings`.
pub type RuleId = (u32, usize);

/// The name that the reflection gives to a kind of resource, heap or the like.
pub fn word(kind: impl serde::Serialize) -> String {
    serde_json::json!(kind).as_str().unwrap_or_default().into()
}

/// A resource's name, with its length if it is an array.
pub fn declarator(resource: &Resource) -> String {
    match resource.count {
        Count::One => resource.name.clone(),
        Count::Array(length) => format!("{}[{length}]", resource.name),
        _ => format!("{}[]", resource.name),
    }
}

/// For messages: "the texture `albedo` (t0, space1) of pbr:ps_main".
pub fn declaration(resource: &Resource, shader: &str) -> String {
    let place = match resource.register {
        Some(register) => register.to_string(),
        None => format!("set {}, binding {}", resource.set, resource.binding),
    };
    let kind = word(resource.kind).replace('_', " ");
    format!("the {kind} `{}` ({place}) of {shader}", declarator(resource))
}

/// Whether one entry can be read as both. A texture uses its first word, and a sampler its second.
pub fn kinds_agree(one: ResourceKind, two: ResourceKind) -> bool {
    use ResourceKind::{CombinedSampler, Sampler, Texture};
    one == two || [one, two].iter().all(|kind| matches!(kind, Texture | Sampler | CombinedSampler))
}
