//! A `[layout.NAME]` table.

use std::collections::{BTreeMap, HashSet};

use bake_interface::RegisterClass;
use bake_translator::keys::Kind::{List, Map, Number, Text};
use bake_translator::keys::{Key, Kind, NUMBER, Names, flag, key};
use bake_translator::{Layout, Pins, Reserved, Semantic, SetLayout, Setting};

use super::rule::{self, DXIL, EVERY_TARGET, MSL};
use super::value::{Mistake, Result, Span, Table, Value};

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

/// Direct3D 12's root signature holds no more bytes.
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
    /// Where each part was written.
    pub spans: BTreeMap<Setting, Span>,
}

impl NamedLayout {
    pub(super) fn read(value: &Value) -> Result<Self> {
        let table = value.table()?;
        let mut layout = Layout::default();
        let heap_span = table.get("heap_set").map_or(value.key_span.clone(), Value::span);
        let mut spans = BTreeMap::from([(Setting::HeapSet, heap_span)]);
        layout.heap_set = table.read("heap_set", Value::number)?;
        layout.varyings = read_varyings(&table.list("varyings")?)?;

        read_places(&table, &mut layout, &mut spans)?;

        let sets = table.pairs("set")?;
        let mut bindless = HashSet::<u32>::new();
        for pair in &sets {
            if pair.table()?.read("bindless", Value::boolean)? == Some(true) {
                bindless.extend(pair.key.parse::<u32>());
            }
        }
        for pair in sets {
            let at_key = |message: String| Mistake::new(&pair.key_span, message);
            let set = pair.key.parse::<u32>().map_err(|_| {
                at_key(format!("`{}` is not the number of a set", pair.key))
                    .with_help(format!("write `[layout.{}.set.0]`", value.key))
            })?;
            if layout.heap_set == Some(set) {
                return Err(at_key(format!("set {set} is also this layout's `heap_set`"))
                    .with_help("give the heaps a set of their own"));
            }
            spans.insert(Setting::Set(set), pair.key_span.clone());
            if layout
                .sets
                .insert(set, read_set(&pair, set, |set| bindless.contains(&set), &mut spans)?)
                .is_some()
            {
                return Err(at_key(format!("set {set} is given twice")));
            }
        }
        Ok(Self { name: value.key.into(), layout, spans })
    }
}

fn read_varyings(items: &[Value]) -> Result<Vec<String>> {
    let mut seen = HashSet::new();
    let read = |item: &Value| {
        let text = item.text()?;
        let is_name = text.starts_with(|first: char| !first.is_ascii_digit())
            && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if !is_name {
            return Err(item.mistake("this is not a semantic").with_help("write \"TEXCOORD0\""));
        }
        if !seen.insert(Semantic::parse(text)) {
            return Err(item.mistake(format!("{text} is listed twice")));
        }
        Ok(text.into())
    };
    items.iter().map(read).collect()
}

fn read_places(
    table: &Table,
    layout: &mut Layout,
    spans: &mut BTreeMap<Setting, Span>,
) -> Result<()> {
    let places = table.table("places")?;
    for (reserved, key) in PLACES {
        let Some(value) = places.get(key.name) else { continue };
        let table = value.table()?;
        let class =
            if reserved == Reserved::DynamicTable { RegisterClass::T } else { RegisterClass::B };
        layout.places.insert(reserved, read_pins(&table, class)?);
        layout.vertex_buffer_count =
            table.read("count", Value::number)?.or(layout.vertex_buffer_count);
        spans.insert(Setting::Reserved(reserved), value.span());
    }
    Ok(())
}

/// The places of something that bake adds, whose register has this letter.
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

/// `is_bindless` says so of any set of the layout.
fn read_set(
    value: &Value,
    set: u32,
    is_bindless: impl Fn(u32) -> bool,
    spans: &mut BTreeMap<Setting, Span>,
) -> Result<SetLayout> {
    let table = value.table()?;
    let bindless = is_bindless(set);
    let argument_buffer = table.read("argument_buffer", Value::boolean)?.unwrap_or(false);
    let needs_table = |value: &Value, what: &str, set: u32| {
        value
            .mistake(format!("only a bindless set has {what}, and set {set} is bound"))
            .with_help(format!("give set {set} `bindless = true`"))
    };
    let start = table.read("start", |start| {
        let offset = start.table()?.read("push_constant", Value::number)?;
        match offset {
            _ if !bindless => Err(needs_table(start, "a `start`", set)),
            Some(offset) if offset % 4 == 0 => Ok(offset),
            _ => Err(start.mistake(format!(
                "`push_constant` must be a multiple of 4 below {MAX_PUSH_CONSTANTS}"
            ))),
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
        if !is_bindless(home) && rule::TABLE_KEYS.iter().any(|key| rule::is_set(&keys, key)) {
            return Err(needs_table(value, "slots", home));
        }
        spans.insert(Setting::Binding { set, index }, value.span());
        bindings.push(rule);
    }
    Ok(SetLayout {
        bindless,
        argument_buffer,
        place: read_pins(&place, RegisterClass::T)?,
        start,
        bindings,
    })
}
