//! A `[layout.NAME]` table.

use std::collections::{BTreeMap, HashSet};

use bake_interface::RegisterClass;
use bake_translator::{Layout, Own, Pins, Semantic, SetLayout, Setting};

use super::rule;
use super::value::{Mistake, Result, Span, Table, Value};

const SET_KEYS: &[&str] = &["bindless", "bindings", "start", "argument_buffer", "place"];

/// Direct3D 12's root signature holds no more bytes.
const MAX_PUSH_CONSTANTS: u32 = 256;

/// The keys of `places`, and the keys under each.
const PLACES: [(&str, Own, &[&str]); 9] = [
    ("push_constants", Own::PushConstants, &["dxil", "msl"]),
    ("draw_parameters", Own::DrawParameters, &["dxil", "msl"]),
    ("shader_record", Own::ShaderRecord, &["dxil"]),
    ("dynamic_table", Own::DynamicTable, rule::EVERY_TARGET),
    ("buffer_sizes", Own::BufferSizes, &["msl"]),
    ("view_range", Own::ViewRange, &["msl"]),
    ("resource_heap", Own::ResourceHeap, &["msl"]),
    ("sampler_heap", Own::SamplerHeap, &["msl"]),
    ("vertex_buffers", Own::VertexBuffers, &["msl", "count"]),
];

pub struct NamedLayout {
    pub name: String,
    pub layout: Layout,
    /// Where each part was written.
    pub spans: BTreeMap<Setting, Span>,
}

impl NamedLayout {
    pub(super) fn read(value: &Value) -> Result<Self> {
        let table = value.table(&["heap_set", "set", "varyings", "places"])?;
        let mut layout = Layout::default();
        let heap_span = table.get("heap_set").map_or(value.key_span.clone(), Value::span);
        let mut spans = BTreeMap::from([(Setting::HeapSet, heap_span)]);
        layout.heap_set = table.read("heap_set", Value::number)?;
        layout.varyings = read_varyings(&table.list("varyings")?)?;

        read_places(&table, &mut layout, &mut spans)?;

        let sets = table.pairs("set")?;
        let mut bindless = HashSet::<u32>::new();
        for pair in &sets {
            if pair.table(SET_KEYS)?.read("bindless", Value::boolean)? == Some(true) {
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
    let places = table.table("places", &PLACES.map(|(key, ..)| key))?;
    for (key, own, known) in PLACES {
        let Some(value) = places.get(key) else { continue };
        let table = value.table(known)?;
        let class = if own == Own::DynamicTable { RegisterClass::T } else { RegisterClass::B };
        layout.places.insert(own, read_pins(&table, class)?);
        layout.vertex_buffer_count =
            table.read("count", Value::number)?.or(layout.vertex_buffer_count);
        spans.insert(Setting::Own(own), value.span());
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
    let table = value.table(SET_KEYS)?;
    let bindless = is_bindless(set);
    let argument_buffer = table.read("argument_buffer", Value::boolean)?.unwrap_or(false);
    let needs_table = |value: &Value, what: &str, set: u32| {
        value
            .mistake(format!("only a bindless set has {what}, and set {set} is bound"))
            .with_help(format!("give set {set} `bindless = true`"))
    };
    let start = table.read("start", |start| {
        let offset = start.table(&["push_constant"])?.read("push_constant", Value::number)?;
        match offset {
            _ if !bindless => Err(needs_table(start, "a `start`", set)),
            Some(offset) if offset % 4 == 0 && offset < MAX_PUSH_CONSTANTS => Ok(offset),
            _ => Err(start.mistake(format!(
                "`push_constant` must be a multiple of 4 below {MAX_PUSH_CONSTANTS}"
            ))),
        }
    })?;
    if let Some(place) = table.get("place").filter(|_| !bindless && !argument_buffer) {
        return Err(needs_table(place, "a table to place", set));
    }
    let place = table.table("place", if bindless { rule::EVERY_TARGET } else { &["msl"] })?;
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
