//! Writes a header for C11 and C++11. C has no modules, so each name starts with the header's and
//! its shader's.

use std::collections::BTreeMap;

use bake_cache::write::{EntryPoint, Hash};
use bake_interface::Scalar;

use super::blocks::{Data, Field, Structure};
use super::model::{Definition, Module, as_flag};
use super::names::{self, Names, avoiding, camel, shouty, snake};
use crate::outputs::CODE_HEADING;

/// Keywords, the types that fields have, and what system headers and compilers define.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch cdecl char \
    char16_t char32_t char8_t class co_await co_return co_yield compl complex concept const const_cast \
    consteval constexpr constinit continue decltype default delete do double dynamic_cast else enum errno \
    explicit export extern false far float for friend goto hyper i386 if inline int int16_t int32_t int64_t \
    int8_t interface linux long mutable namespace near new noexcept noreturn not not_eq nullptr operator or \
    or_eq pascal private protected public register reinterpret_cast requires restrict return short signed \
    sizeof small static static_assert static_cast stderr stdin stdout struct switch template this \
    thread_local throw true try typedef typeid typename typeof typeof_unqual uint16_t uint32_t uint64_t \
    uint8_t union unix unsigned using virtual void volatile wchar_t while xor xor_eq";

/// The loader's functions that take a key: the name, the library's qualifier, and one more parameter
/// and argument.
const LOOK_UPS: [(&str, &str, &str, &str); 3] = [
    ("find", "const ", "", ""),
    ("request", "const ", "", ""),
    ("wait", "", "uint32_t milliseconds, ", "milliseconds, "),
];

pub fn write(modules: &BTreeMap<&str, Module>, names: &Names, stem: &str) -> String {
    let mut text = String::new();
    for (&name, module) in modules {
        let prefix = format!("{}_{}", snake(stem), names.claim("modules", snake(name), name));
        text += &Writer { names, name, prefix, module }.items();
    }
    let guard = format!("BAKE_GENERATED_{}", shouty(stem));
    format!(
        "{CODE_HEADING} Edits are lost at the next bake.
// Include bake.h before this to get the functions that find shaders.
#ifndef {guard}
#define {guard}

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
{text}
#endif
"
    )
}

/// A string literal that no compiler's character set or trigraphs can change. It also suits a comment.
fn quoted(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

struct Writer<'a> {
    names: &'a Names,
    name: &'a str,
    prefix: String,
    module: &'a Module<'a>,
}

impl Writer<'_> {
    fn items(&self) -> String {
        let mut text = format!("\n// From {}.\n", quoted(self.name));
        for entry in &self.module.keys {
            text += &self.key(entry);
        }
        for Definition { label, identity, value } in self.module.slots.all() {
            let table = value.set.map_or("dynamic buffers".into(), |set| format!("set {set}"));
            let name = self.item(&shouty(&label), &format!("slot {identity}"));
            let slot = value.slot;
            text += &format!("\n// A slot in the table of {table}.\nenum {{ {name} = {slot} }};\n");
        }
        for structure in self.module.structures.all() {
            text += &self.structure(structure);
        }
        for Definition { label, identity, value } in self.module.tails.all() {
            let item = self.item(&camel(&format!("{label} item")), &format!("item {identity}"));
            text += &format!(
                "\n// An element of the unsized array in {}, and where that starts.\ntypedef {};\nenum {{ {} = {} }};\n",
                quoted(&label),
                self.declaration(&value.item, item),
                self.item(&shouty(&format!("{label} items offset")), &format!("offset {identity}")),
                value.offset,
            );
        }
        text
    }

    fn item(&self, wanted: &str, identity: &str) -> String {
        self.global(format!("{}_{wanted}", self.prefix), identity)
    }

    fn global(&self, wanted: String, identity: &str) -> String {
        self.names.claim("", wanted, &format!("{:?} {identity}", self.name))
    }

    fn field(&self, owner: &str, name: &str, identity: &str) -> String {
        self.names.claim(owner, avoiding(RESERVED, snake(name)), identity)
    }

    fn key(&self, EntryPoint { name, entry, axes, .. }: &EntryPoint<Hash>) -> String {
        let key = self.item(&camel(entry), &format!("key {entry}"));
        let function = |what| self.global(format!("{key}_{what}"), &format!("{what} {entry}"));
        let [mut text, mut fields, mut choices] = [const { String::new() }; 3];
        let mut defaults = Vec::new();
        for axis in axes {
            let field = self.field(&key, &axis.name, &axis.name);
            let (ty, values) = match as_flag(axis) {
                Some(default) => ("bool".into(), vec![default.to_string(), (!default).to_string()]),
                None => {
                    let (label, identity, is_first) = self.module.axis(entry, axis);
                    let ty = self.item(&camel(&label), &identity);
                    let constant = |value: &String| {
                        let name = format!("{ty}_{}", names::value(value));
                        self.global(name, &format!("{identity} {value:?}"))
                    };
                    let values = Vec::from_iter(axis.values.iter().map(constant));
                    if is_first {
                        let values = values.join(",\n    ");
                        text += &format!("\ntypedef enum {ty} {{\n    {values}\n}} {ty};\n");
                    }
                    (ty, values)
                }
            };
            // A number that is none of the values finds nothing.
            let test = |(constant, value): (_, &String)| {
                format!("key.{field} == {constant} ? {} : ", quoted(value))
            };
            let tests = String::from_iter(values.iter().zip(&axis.values).map(test));
            fields += &format!("    {ty} {field};\n");
            choices += &format!("        {{{}, {tests}NULL}},\n", quoted(&axis.name));
            defaults.push(values[0].clone());
        }
        text += &format!("\n// The entry point {}.\n", quoted(entry));
        let (mut parameter, mut variant, mut arguments) =
            (String::new(), String::new(), "NULL, 0".to_owned());
        if !axes.is_empty() {
            text += &format!(
                "typedef struct {key} {{\n{fields}}} {key};\n\n\
                 static inline {key} {}(void) {{\n    {key} key = {{{}}};\n    return key;\n}}\n\n",
                function("default"),
                defaults.join(", "),
            );
            parameter = format!("{key} key, ");
            variant = format!("    const BakeChoice variant[] = {{\n{choices}    }};\n");
            arguments = format!("variant, {}", axes.len());
        }
        let (name, entry) = (quoted(name), quoted(entry));
        text += "#ifdef BAKE_H\n";
        for (what, constant, own_parameter, own_argument) in LOOK_UPS {
            text += &format!(
                "static inline BakeStatus {}(
    {constant}BakeLibrary *library, {parameter}BakeTarget target, {own_parameter}BakeShader **shader) {{
{variant}    return bake_library_{what}(library, {name}, {entry}, {arguments}, target, {own_argument}shader);
}}
",
                function(what),
            );
        }
        text + "#endif\n"
    }

    fn structure_name(&self, structure: &Definition<Structure>) -> String {
        self.item(&camel(&structure.label), &format!("structure {}", structure.identity))
    }

    fn structure(&self, structure: Definition<Structure>) -> String {
        let ty = self.structure_name(&structure);
        let (mut fields, mut checks) = (String::new(), String::new());
        for Field { name, offset, data } in &structure.value.fields {
            let name = match name {
                Some(name) => self.field(&ty, name, &format!("{name} {offset}")),
                None => format!("_padding{offset}"),
            };
            checks += &format!("static_assert(offsetof({ty}, {name}) == {offset}, \"offset\");\n");
            fields += &format!("    {};\n", self.declaration(data, name));
        }
        let mut declaration = format!("typedef struct {ty} {{\n{fields}}} {ty};\n");
        if structure.value.alignment().is_none() {
            declaration = format!("#pragma pack(push, 1)\n{declaration}#pragma pack(pop)\n");
        }
        format!(
            "\n// The layout of {}.\n{declaration}{checks}static_assert(sizeof({ty}) == {}, \"size\");\n",
            quoted(&structure.label),
            structure.value.size,
        )
    }

    fn declaration(&self, data: &Data, name: String) -> String {
        let ty = match data {
            Data::Array(element, length) => {
                return self.declaration(element, format!("{name}[{length}]"));
            }
            Data::Structure(inner) => self.structure_name(&self.module.structures.of(inner)),
            Data::Scalar(Scalar::F32) => "float".into(),
            Data::Scalar(Scalar::F64) => "double".into(),
            Data::Scalar(signed @ (Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)) => {
                format!("int{}_t", 8 * signed.size())
            }
            Data::Scalar(other) => format!("uint{}_t", 8 * other.size()),
        };
        format!("{ty} {name}")
    }
}
