//! A job's settings by the keys of `bake.toml`, and how two jobs' differ, for `bake explain`.
//!
//! Every structure is taken apart field by field, so a new option does not compile until it has a
//! name here.

use std::collections::BTreeSet;

use bake_interface::Target;
use bake_translator::keys::{Key, Kind, Values};
use bake_translator::{
    ConstantKey, ConstantValue, DebugInfo, DirectOptions, EmitOptions, Entry, FrontOptions,
    LanguageInfo, Layout, OptimiseOptions, Route, SetLayout, Source, TargetInfo,
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Emit, FrontEnd, Job};

pub const PARTNERS: &str = "another stage of its pipeline changed";

/// A name that starts with `@` is no whole key, and `reason` has words for it.
const BUILD: &str = "@bake";
/// Earlier releases kept other names, and lack this one.
const FORM: &str = "@form";

const LONGEST_SHOWN: usize = 60;

/// An object with a whole path of `bake.toml` as each name. What one target alone has is an object
/// inside it.
pub fn of(Job { source, entry, front, optimise, emits }: &Job) -> Value {
    let Source { path, language, include, include_once, defines } = source;
    let Entry { name: _, stage } = entry;
    let FrontEnd { options, dxc_hash } = front;
    let FrontOptions { values, dxc: _, debug: _, route, direct } = options;
    // These follow from the profile, as `debug` does.
    let DirectOptions { optimize: _, debug: _, strip: _ } = direct;
    let OptimiseOptions { optimize, constants } = optimise;
    let mut all = json!({
        FORM: 1, BUILD: super::records_identity(), "@DXC": dxc_hash,
        "@route": match route { Route::Spirv => "spirv", Route::Dxc => "dxc", Route::Auto => "auto" },
        "path": path, "language": language, "stage": stage, "include": include,
        "include_once": include_once, "optimize": optimize,
    });
    defines.iter().for_each(|(name, value)| all[format!("defines.{name}")] = json!(value));
    for (key, value) in constants {
        let name = match key {
            ConstantKey::Name(name) => format!("constants.{name}"),
            ConstantKey::Id(id) => format!("constants.{id}"),
        };
        all[name] = match *value {
            ConstantValue::Bool(value) => json!(value),
            ConstantValue::Int(value) => json!(value),
            ConstantValue::Float(value) => json!(value),
        };
    }
    add_values(&mut all, values, LanguageInfo::of(*language).keys);
    emits.iter().for_each(|emit| all[emit.options.target.name()] = of_target(emit));
    all
}

fn of_target(Emit { options, link, metallib }: &Emit) -> Value {
    // The last follows from `preset` and `msl.metallib`.
    let EmitOptions {
        target,
        values,
        layout,
        strip,
        debug,
        flip_y,
        preset,
        preset_gets_library: _,
    } = options;
    let compiler = metallib.as_ref().map(|compiler| compiler.keyed()).unwrap_or_default();
    let mut all = json!({
        "@strip": strip, format!("{target}.flip_y"): flip_y,
        "debug": *debug == DebugInfo::Embedded, "@symbols": *debug == DebugInfo::Apart,
        "preset": preset.map_or("none".into(), |it| format!("{it:?}").to_lowercase()),
        "msl.metallib": metallib.is_some(), "msl.sdk": compiler["sdk"],
        "@Metal": compiler["compiler"],
        "@link": link.as_ref().and_then(|link| link.value.as_ref()).map(fingerprint),
    });
    add_values(&mut all, values, TargetInfo::of(*target).keys);

    let Layout { heap_set, sets, varyings, places, vertex_buffer_count } = layout;
    all["@layout.heap_set"] = json!(heap_set);
    all["@layout.varyings"] = json!(varyings);
    all["@layout.places"] = fingerprint(&(places, vertex_buffer_count));
    for (number, set) in sets {
        let SetLayout { bindless, argument_buffer, place, start, bindings } = set;
        // A set that the layout does not name has none of these, so defaults are left out.
        let stated = [
            ("bindless", json!(bindless.then_some(true))),
            ("argument_buffer", json!(argument_buffer.then_some(true))),
            ("place", json!((*place != Default::default()).then(|| fingerprint(place)))),
            ("start.push_constant", json!(start)),
            ("bindings", json!((!bindings.is_empty()).then(|| fingerprint(bindings)))),
        ];
        let is_bare = stated.iter().all(|(_, value)| value.is_null());
        all[format!("@layout.set.{number}")] = json!(is_bare.then(|| fingerprint(set)));
        stated.into_iter().for_each(|(key, it)| all[format!("@layout.set.{number}.{key}")] = it);
    }
    all
}

/// Stands for a value that is held in another form than it is written. It is too long to be shown.
fn fingerprint(value: &impl Serialize) -> Value {
    json!(blake3::hash(&super::encode(value)).to_string())
}

fn add_values(all: &mut Value, values: &Values, keys: &[&[Key]]) {
    for &key in keys.iter().copied().flatten() {
        let text = || Some(values.text(key)).filter(|text| !text.is_empty());
        all[key.name] = match key.kind {
            Kind::Table(_) => continue,
            Kind::List(_) => json!(values.list(key)),
            Kind::Boolean | Kind::Number(..) => {
                text().and_then(|it| it.parse().ok()).unwrap_or_default()
            }
            _ => json!(text()),
        };
    }
}

pub fn differences(old: &Value, new: &Value) -> Vec<String> {
    if old[FORM] != new[FORM] {
        return vec![reason(BUILD, &old[BUILD], &new[BUILD])];
    }
    let mut reasons = Vec::new();
    compare(old, new, &mut reasons);
    // Targets share most keys.
    let mut seen = BTreeSet::new();
    reasons.retain(|reason| seen.insert(reason.clone()));
    reasons
}

fn compare(old: &Value, new: &Value, reasons: &mut Vec<String>) {
    let names = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    for name in BTreeSet::from_iter(names) {
        match (&old[name], &new[name]) {
            (was, now) if was == now => {}
            (was @ Value::Object(_), now @ Value::Object(_)) => compare(was, now, reasons),
            (was, now) => reasons.push(reason(name, was, now)),
        }
    }
}

fn reason(name: &str, old: &Value, new: &Value) -> String {
    let [was, now] = [old, new].map(|value| match value {
        Value::Null => "unset".into(),
        value => value.to_string(),
    });
    let subject = match name {
        BUILD => return "bake itself is another build".into(),
        "@DXC" if old.is_null() => {
            return "DXC compiles it, in place of the built-in compiler".into();
        }
        "@DXC" if new.is_null() => return "the built-in compiler takes the place of DXC".into(),
        "@DXC" => return "the DXC library changed".into(),
        "@Metal" => return "Apple's Metal compiler changed".into(),
        "@link" => return PARTNERS.into(),
        "@strip" if *new == true => {
            return "the profile now strips names, as `release` does".into();
        }
        "@strip" => return "the profile no longer strips names".into(),
        "@symbols" if *new == true => return "`--symbols` is now given".into(),
        "@symbols" => return "`--symbols` is no longer given".into(),
        // `dxil.route` is only one of the keys that decide this.
        "@route" if *new == "spirv" => return "DXC's own DXIL is no longer asked for".into(),
        "@route" if *old == "spirv" => return "DXC's own DXIL is now asked for".into(),
        "@route" => "`dxil.route`".into(),
        _ if name.parse::<Target>().is_ok() && old.is_null() => {
            return format!("{name} is a new target");
        }
        _ if name.parse::<Target>().is_ok() => return format!("{name} is no longer a target"),
        _ => match name.strip_prefix("@layout.") {
            Some(key) => format!("its layout's `{key}`"),
            None => format!("`{name}`"),
        },
    };
    match was.len().max(now.len()) > LONGEST_SHOWN {
        true => format!("{subject} changed"),
        false => format!("{subject} went from {was} to {now}"),
    }
}
