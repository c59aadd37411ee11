//! Writes the Rust that `include_shaders!` takes in.

use std::collections::BTreeMap;

use bake_cache::write::{Axis, EntryPoint, Hash};
use bake_interface::Scalar;

use super::blocks::{Data, Field, Structure};
use super::model::{Definition, Module, as_flag};
use super::names::{self, Names, avoiding, camel, shouty, snake};
use crate::outputs::CODE_HEADING;

const RESERVED: &str = "Self abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref \
    return self static struct super trait true try type typeof unsafe unsized use virtual where while yield";

const KEY_TRAITS: &str = "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]";

pub fn write(modules: &BTreeMap<&str, Module>, names: &Names) -> String {
    let mut text = format!("{CODE_HEADING} Edits are lost at the next bake.\n");
    for (&name, module) in modules {
        let items = Writer { names, name, module }.items();
        let items: String =
            items.lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect();
        text += &format!(
            "\n/// From {}.\n#[allow(dead_code, missing_docs, nonstandard_style, clippy::all, clippy::pedantic)]\n\
             pub mod {} {{{items}}}\n",
            quoted(name),
            names.claim("", avoiding(RESERVED, snake(name)), name),
        );
    }
    text
}

/// Users' text on one line of a doc comment, where Markdown leaves it alone.
fn quoted(text: &str) -> String {
    format!("`{}`", text.escape_debug().to_string().replace('`', "'"))
}

struct Writer<'a> {
    names: &'a Names,
    name: &'a str,
    module: &'a Module<'a>,
}

impl Writer<'_> {
    fn items(&self) -> String {
        let mut text = String::new();
        for entry in &self.module.keys {
            text += &self.key(entry);
        }
        for Definition { label, identity, value } in self.module.slots.all() {
            let table = value.set.map_or("dynamic buffers".into(), |set| format!("set {set}"));
            text += &format!(
                "\n/// The slot of {} in the table of {table}.\npub const {}: usize = {};\n",
                quoted(&label),
                self.item(shouty(&label), &format!("slot {identity}")),
                value.slot,
            );
        }
        for structure in self.module.structures.all() {
            text += &self.structure(structure);
        }
        for Definition { label, identity, value } in self.module.tails.all() {
            text += &format!(
                "\n/// An element of the unsized array in {}.\npub type {} = {};\n\
                 /// Where that array starts, in bytes.\npub const {}: usize = {};\n",
                quoted(&label),
                self.item(camel(&format!("{label} item")), &format!("item {identity}")),
                self.data(&value.item),
                self.item(shouty(&format!("{label} items offset")), &format!("offset {identity}")),
                value.offset,
            );
        }
        text
    }

    fn item(&self, wanted: String, identity: &str) -> String {
        self.part("", wanted, identity)
    }

    /// Names something inside the item `owner`.
    fn part(&self, owner: &str, wanted: String, identity: &str) -> String {
        self.names.claim(&format!("{:?} {owner}", self.name), avoiding(RESERVED, wanted), identity)
    }

    fn key(&self, EntryPoint { name, entry, axes, .. }: &EntryPoint<Hash>) -> String {
        let key = self.item(camel(entry), &format!("key {entry}"));
        let [mut text, mut fields, mut defaults, mut pairs] = [const { String::new() }; 4];
        for axis in axes {
            let field = self.part(&key, snake(&axis.name), &axis.name);
            let (ty, values) = match as_flag(axis) {
                Some(_) => ("bool".into(), vec![("false".into(), "0"), ("true".into(), "1")]),
                None => self.axis(entry, axis, &mut text),
            };
            let default = as_flag(axis).map_or_else(|| values[0].0.clone(), |it| it.to_string());
            let arms = values.iter().map(|(pattern, value)| format!("{pattern} => {value:?}"));
            let arms = Vec::from_iter(arms).join(", ");
            fields += &format!("    pub {field}: {ty},\n");
            defaults += &format!(" {field}: {default},");
            pairs += &format!("            ({:?}, match self.{field} {{ {arms} }}),\n", axis.name);
        }
        let body = if axes.is_empty() { ";".into() } else { format!(" {{\n{fields}}}") };
        text + &format!(
            "
/// The key of the entry point {}.
{KEY_TRAITS}
pub struct {key}{body}

impl ::core::default::Default for {key} {{
    fn default() -> Self {{
        Self {{{defaults} }}
    }}
}}

impl ::bake_cache::Key for {key} {{
    const NAME: &'static str = {name:?};
    const ENTRY: &'static str = {entry:?};

    fn variant(&self) -> ::std::vec::Vec<(&'static str, &'static str)> {{
        ::std::vec![
{pairs}        ]
    }}
}}
",
            quoted(entry)
        )
    }

    /// The axis's type, and the pattern of each value. Entry points with the same axis share it.
    fn axis<'a>(
        &self,
        entry: &str,
        axis: &'a Axis,
        text: &mut String,
    ) -> (String, Vec<(String, &'a str)>) {
        let (label, identity, is_first) = self.module.axis(entry, axis);
        let ty = self.item(camel(&label), &identity);
        let variant = |value: &String| self.part(&ty, names::value(value), value);
        let variants = Vec::from_iter(axis.values.iter().map(variant));
        if is_first {
            let name = quoted(&axis.name);
            *text += &format!("\n/// The values of {name}.\n{KEY_TRAITS}\npub enum {ty} {{\n");
            for (variant, value) in variants.iter().zip(&axis.values) {
                *text += &format!("    /// {}\n    {variant},\n", quoted(value));
            }
            *text += "}\n";
        }
        let patterns = variants.iter().map(|variant| format!("{ty}::{variant}"));
        let values = patterns.zip(axis.values.iter().map(String::as_str)).collect();
        (ty, values)
    }

    fn structure_name(&self, structure: &Definition<Structure>) -> String {
        self.item(camel(&structure.label), &format!("structure {}", structure.identity))
    }

    fn structure(&self, structure: Definition<Structure>) -> String {
        let ty = self.structure_name(&structure);
        let (mut fields, mut checks) = (String::new(), String::new());
        for Field { name, offset, data } in &structure.value.fields {
            let name = match name {
                Some(name) => self.part(&ty, snake(name), &format!("{name} {offset}")),
                None => format!("_padding{offset}"),
            };
            fields += &format!("    pub {name}: {},\n", self.data(data));
            checks += &format!("    assert!(::core::mem::offset_of!({ty}, {name}) == {offset});\n");
        }
        let packed = if structure.value.alignment().is_none() { ", packed" } else { "" };
        format!(
            "
/// The layout of {}.
#[derive(Clone, Copy, Debug, PartialEq, ::bake_cache::bytemuck::Pod, ::bake_cache::bytemuck::Zeroable)]
#[bytemuck(crate = \"::bake_cache::bytemuck\")]
#[repr(C{packed})]
pub struct {ty} {{
{fields}}}

impl ::core::default::Default for {ty} {{
    fn default() -> Self {{
        ::bake_cache::bytemuck::Zeroable::zeroed()
    }}
}}

const _: () = {{
{checks}    assert!(::core::mem::size_of::<{ty}>() == {});
}};
",
            quoted(&structure.label),
            structure.value.size,
        )
    }

    fn data(&self, data: &Data) -> String {
        match data {
            Data::Scalar(Scalar::Bool) => "u32".into(),
            Data::Scalar(Scalar::F16) => "u16".into(),
            Data::Scalar(scalar) => format!("{scalar:?}").to_lowercase(),
            Data::Array(element, length) => format!("[{}; {length}]", self.data(element)),
            Data::Structure(inner) => self.structure_name(&self.module.structures.of(inner)),
        }
    }
}
