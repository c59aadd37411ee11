//! A `[layout.NAME]` table.

use std::collections::{BTreeMap, HashSet};

use bake_interface::RegisterClass;
use bake_translator::keys::Kind::{List, Map, Number, Text};
use bake_translator::keys::{Key, Kind, NUMBER, Names, flag, key};
use bake_translator::{Layout, Pins, Reserved, Semantic, SetLayout, Setting};

use super::mistake::{Result, Span};
use super::rule::{self, DXIL, EVERY_TARGET, MSL};
use super::value::{Table, Value, is_identifier};

pub(super) const LAYOUT: Kind = Kind::Table(&[KEYS]);

#[rustfmt::skip]
const KEYS: &[Key] = &[
    key("heap_set", NUMBER, "Vulkan's set of heaps; by default one past the highest set named"),
    key("set", Map(Names::Numbers, &Kind::Table(&[SET])), "Sets, by number"),
    key("varyings", List(&Text), "HLSL's semantics between stages, from location 0"),
    key("places", Kind::Table(&[&PLACE_KEYS]), "Moves what bake adds to a shader"),
];

#[rustfmt::skip]
const SET: &[Key] = &[
    flag("bindless", "Its resources move into a table"),
    key("bindings", List(&rule::RULE), "What becomes of each resource"),
    key("start", Kind::Table(&[START]), "A number that is added to every slot"),
    flag("argument_buffer", "On Metal, what stays bound is in one argument buffer"),
    key("place", EVERY_TARGET, "The place of its table, or the `msl` index of its argument buffer"),
];

#[rustfmt::skip]
const START: &[Key] = &[
    key("push_constant", Number(0, MAX_PUSH_CONSTANTS - 4), "The byte offset of that uint in the push constants, a multiple of 4").required(),
];

/// A Direct3D 12 root signature holds at most this many bytes.
const MAX_PUSH_CONSTANTS: u32 = 256;

#[rustfmt::skip]
const PLACES: [(Reserved, Key); 9] = [
    (Reserved::PushConstants, key("push_constants", Kind::Table(&[&[DXIL, MSL]]), "The push constants")),
    (Reserved::DrawParameters, key("draw_parameters", Kind::Table(&[&[DXIL, MSL]]), "The base vertex and instance, draw index and group counts")),
    (Reserved::ShaderRecord, key("shader_record", Kind::Table(&[&[DXIL]]), "A ray tracing shader's record")),
    (Reserved::DynamicTable, key("dynamic_table", EVERY_TARGET, "The table of dynamic buffers")),
    (Reserved::BufferSizes, key("buffer_sizes", Kind::Table(&[&[MSL]]), "The sizes of bound buffers")),
    (Reserved::ViewRange, key("view_range", Kind::Table(&[&[MSL]]), "The first view and the view count")),
    (Reserved::ResourceHeap, key("resource_heap", Kind::Table(&[&[MSL]]), "The resource heap")),
    (Reserved::SamplerHeap, key("sampler_heap", Kind::Table(&[&[MSL]]), "The sampler heap")),
    (Reserved::VertexBuffers, key("vertex_buffers", Kind::Table(&[&[MSL, VERTEX_BUFFER_COUNT]]), "The indices kept free for vertex buffers")),
];

const PLACE_KEYS: [Key; PLACES.len()] = {
    let mut keys = [MSL; PLACES.len()];
    let mut at = 0;
    while at < keys.len() {
        keys[at] = PLACES[at].1;
        at += 1;
    }
    keys
};

const VERTEX_BUFFER_COUNT: Key = key("count", NUMBER, "How many indices are kept free");

pub struct NamedLayout {
    pub name: String,
    pub layout: Layout,
    /// Where `bake.toml` states each part of the layout, so that messages can point there.
    pub spans: BTreeMap<Setting, Span>,
}

impl NamedLayout {
    pub(super) fn read(value: &Value) -> Result<Self> {
        let table = value.table()?;
        let heap_span = table.get("heap_set").map_or(value.key_span.clone(), Value::span);
        let mut spans = BTreeMap::from([(Setting::HeapSet, heap_span)]);
        let heap_set = table.read("heap_set", Value::number)?;
        let varyings = read_varyings(&table.list("varyings")?)?;
        let mut layout = Layout { heap_set, varyings, ..Layout::default() };

        let places = table.table("places")?;
        for (reserved, key) in PLACES {
            let Some(value) = places.get(key.name) else { continue };
            let (place, is_table) = (value.table()?, reserved == Reserved::DynamicTable);
            let class = if is_table { RegisterClass::T } else { RegisterClass::B };
            layout.places.insert(reserved, read_pins(&place, class)?);
            let count = place.read("count", Value::number)?;
            layout.vertex_buffer_count = count.or(layout.vertex_buffer_count);
            spans.insert(Setting::Reserved(reserved), value.span());
        }

        let sets = table.pairs("set")?;
        let mut bindless = HashSet::<u32>::new();
        for pair in &sets {
            if pair.table()?.flag("bindless")? {
                bindless.extend(pair.key.parse::<u32>());
            }
        }
        for pair in sets {
            let set = pair.key.parse::<u32>().map_err(|_| {
                pair.key_mistake(format!("`{}` is not the number of a set", pair.key))
                    .with_help(format!("write `[layout.{}.set.0]`", value.key))
            })?;
            if layout.heap_set == Some(set) {
                let mistake =
                    pair.key_mistake(format!("set {set} is also this layout's `heap_set`"));
                return Err(mistake.with_help("give the heaps a set of their own"));
            }
            spans.insert(Setting::Set(set), pair.key_span.clone());
            if layout.sets.insert(set, read_set(&pair, set, &bindless, &mut spans)?).is_some() {
                return Err(pair.key_mistake(format!("set {set} is given twice")));
            }
        }
        Ok(Self { name: value.key.into(), layout, spans })
    }
}

fn read_varyings(items: &[Value]) -> Result<Vec<String>> {
    let mut seen = HashSet::new();
    let read = |item: &Value| {
        let text = item.text()?;
        if !is_identifier(text) {
            return Err(item.mistake("this is not a semantic").with_help("write \"TEXCOORD0\""));
        }
        if !seen.insert(Semantic::parse(text)) {
            return Err(item.mistake(format!("{text} is listed twice")));
        }
        Ok(text.into())
    };
    items.iter().map(read).collect()
}

/// Reads the places of something that bake adds. Its Direct3D register must be of `class`.
fn read_pins(table: &Table, class: RegisterClass) -> Result<Pins> {
    let pins = rule::pins(table, 0)?;
    match table.get("dxil").zip(pins.dxil) {
        Some((value, register)) if register.class != class => {
            let letter = format!("{class:?}").to_lowercase();
            Err(value.mistake(format!("this needs a `{letter}` register")))
        }
        _ => Ok(pins),
    }
}

fn read_set(
    value: &Value,
    set: u32,
    bindless_sets: &HashSet<u32>,
    spans: &mut BTreeMap<Setting, Span>,
) -> Result<SetLayout> {
    let table = value.table()?;
    let bindless = bindless_sets.contains(&set);
    let argument_buffer = table.flag("argument_buffer")?;
    let needs_table = |value: &Value, what: &str, set: u32| {
        let message = format!("only a bindless set has {what}, and set {set} is bound");
        value.mistake(message).with_help(format!("give set {set} `bindless = true`"))
    };
    let misaligned = format!("`push_constant` must be a multiple of 4 below {MAX_PUSH_CONSTANTS}");
    let start = table.read("start", |start| {
        match start.table()?.read("push_constant", Value::number)? {
            _ if !bindless => Err(needs_table(start, "a `start`", set)),
            Some(offset) if offset % 4 == 0 => Ok(offset),
            _ => Err(start.mistake(misaligned)),
        }
    })?;
    if let Some(place) = table.get("place").filter(|_| !bindless && !argument_buffer) {
        return Err(needs_table(place, "a table to place", set));
    }
    let place = table.table("place")?;
    if let Some(value) = place.get("spirv").or(place.get("dxil")).filter(|_| !bindless) {
        return Err(needs_table(value, "a table to place", set));
    }
    let mut bindings = Vec::new();
    for (index, value) in table.list("bindings")?.iter().enumerate() {
        let (rule, keys) = rule::read(value, set)?;
        let home = rule.to_set.unwrap_or(set);
        let needs_slot = rule::TABLE_KEYS.iter().any(|key| rule::is_set(&keys, key));
        if needs_slot && !bindless_sets.contains(&home) {
            return Err(needs_table(value, "slots", home));
        }
        spans.insert(Setting::Binding { set, index }, value.span());
        bindings.push(rule);
    }
    let place = read_pins(&place, RegisterClass::T)?;
    Ok(SetLayout { bindless, argument_buffer, place, start, bindings })
}
