//! The names, keys and headers of an export in [ShaderMake's blobs](crate::shadermake_blob).

use bake_cache::write::{EntryPoint, Hash, VariantNumber, named_choices};
use bake_interface::Target;
use indexmap::IndexMap;

use crate::config::Block;
use crate::pattern::Pattern;

pub fn pattern(is_header: bool) -> Pattern {
    if is_header { "{name}.{ext}.h" } else { "{name}.{ext}" }.parse().expect("this is a pattern")
}

pub fn extension(target: Target) -> &'static str {
    if target == Target::Spirv { "spirv" } else { target.extension() }
}

/// The shader's own name, or else ShaderMake's: the source less its extension, and any entry point but `main`.
pub fn name(EntryPoint { name, entry, .. }: &EntryPoint<Hash>, block: &Block) -> String {
    let stem =
        name.rsplit_once('.').filter(|(_, end)| !end.contains('/')).map_or(&**name, |it| it.0);
    match (&block.name, &**entry) {
        (Some(_), _) => name.clone(),
        (None, "main") => stem.into(),
        (None, _) => format!("{stem}_{entry}"),
    }
}

/// ShaderMake's key has every macro of a config's line, and none of its command line. An undefined
/// macro is 0 in bake's look-ups and absent from ShaderMake's, so such a variant has both keys.
pub fn keys(block: &Block, target: Target, variant: VariantNumber, is_sorted: bool) -> Vec<String> {
    let mut defined = block.settings.defines[&target].clone();
    block.variants.define(variant, &mut defined);
    let axes = named_choices(&block.variants.space.axes, variant).into_iter().enumerate();
    let axes = axes.map(|(index, (axis, value))| {
        (axis, (value, !block.variants.is_undefined(variant, index)))
    });
    let own = block.own_macros.iter().filter_map(|name| defined.get_key_value(name));
    let mut macros = IndexMap::<_, _>::from_iter(axes);
    macros.extend(own.map(|(name, value)| (&**name, (&**value, true))));
    if is_sorted {
        macros.sort_keys();
    }
    let key = |has_undefined: bool| {
        let named = macros.iter().filter(|(_, (_, is_defined))| *is_defined || has_undefined);
        Vec::from_iter(named.map(|(name, (value, _))| format!("{name}={value}"))).join(" ")
    };
    let mut keys = vec![key(true), key(false)];
    keys.dedup();
    keys
}

/// What ShaderMake's header calls the blob's array.
pub fn array_name(name: &str, target: Target) -> String {
    let file = name.rsplit('/').next().unwrap_or(name);
    let file = file.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    format!("g_{file}_{}", extension(target))
}

pub fn header(array: &str, blob: &[u8]) -> String {
    let line = |bytes: &[u8]| Vec::from_iter(bytes.iter().map(u8::to_string)).join(",");
    let lines = Vec::from_iter(blob.chunks(32).map(line)).join(",\n    ");
    format!("const uint8_t {array}[] = {{\n    {lines}\n}};\n")
}
