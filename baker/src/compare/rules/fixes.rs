//! The key of `bake.toml` that would remove a difference.

use std::fmt::{self, Display};

use bake_interface::contract::{Binding, Site};
use bake_interface::{Language, RegisterClass};
use bake_translator::LanguageInfo;
use serde::Serialize;

use super::Sides;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Fix {
    pub key: String,
    /// As TOML, if it can be worked out.
    pub value: Option<String>,
}

impl Fix {
    pub fn key(key: impl Into<String>) -> Self {
        Self { key: key.into(), value: None }
    }

    pub fn value(key: &str, toml: impl Display) -> Self {
        Self { key: key.into(), value: Some(toml.to_string()) }
    }

    pub fn text(key: &str, text: impl Display) -> Self {
        Self::value(key, format!("\"{text}\""))
    }

    fn argument(argument: &str) -> Self {
        Self::value("hlsl.args", format!("[\"{argument}\"]"))
    }
}

impl Display for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "set `{} = {value}`", self.key),
            None => write!(f, "see `{}`", self.key),
        }
    }
}

impl<'a> Sides<'a> {
    /// The value that the shader has for one of HLSL's keys.
    fn hlsl_setting(self, name: &str) -> Option<&'a str> {
        let mut keys = LanguageInfo::of(Language::Hlsl).keys.iter().copied().flatten();
        let key = keys.find(|key| key.name == name).filter(|_| self.is_hlsl())?;
        Some(self.output.shader.block.settings.values.text(*key))
    }

    /// A preset decides the places and views itself.
    pub(super) fn unless_preset(self, fix: Fix) -> Fix {
        if self.output.shader.block.settings.preset.is_some() { Fix::key("preset") } else { fix }
    }

    /// For each of the resources that moved, an old and a new one.
    pub(super) fn fixes_of_moves(self, moves: &[(&Binding, &Binding)]) -> Vec<Fix> {
        let shifts = Vec::from_iter(moves.iter().map(|&(old, new)| self.shift(old, new)));
        let fix = |(&(_, new), shift): (&(&Binding, &Binding), &Option<Fix>)| {
            let agrees =
                |own: &Fix| shifts.iter().flatten().all(|it| it.key != own.key || it == own);
            self.unless_preset(shift.clone().filter(agrees).unwrap_or_else(|| self.pin(new)))
        };
        moves.iter().zip(&shifts).map(fix).collect()
    }

    fn shift(self, old: &Binding, new: &Binding) -> Option<Fix> {
        let (Site::Descriptor { set, binding: wanted }, Site::Descriptor { set: own, binding }) =
            (old.site, new.site)
        else {
            return None;
        };
        let register = self.new.reflected(new)?.register?;
        let key = match register.class {
            RegisterClass::T => "hlsl.shifts.t",
            RegisterClass::S => "hlsl.shifts.s",
            RegisterClass::B => "hlsl.shifts.b",
            RegisterClass::U => "hlsl.shifts.u",
        };
        // A shift does not move what has `vk::binding` or a pin.
        let is_shifted =
            self.hlsl_setting(key)?.parse().ok() == binding.checked_sub(register.index);
        let shift = wanted.checked_sub(register.index).filter(|_| is_shifted && set == own)?;
        Some(Fix::value(key, shift))
    }

    fn pin(self, new: &Binding) -> Fix {
        if self.new.is_push_constants(new.site) {
            return Fix::key("layout.NAME.places.push_constants");
        }
        let set = self.new.reflected(new).map_or("N".into(), |resource| resource.set.to_string());
        Fix::key(format!("layout.NAME.set.{set}.bindings"))
    }

    /// For a buffer that has the same members at other offsets.
    pub(super) fn packing(self, was_tighter: bool) -> Option<Fix> {
        Some(match self.hlsl_setting("hlsl.packing")? {
            "vulkan" if was_tighter || self.is_dxil() => Fix::text("hlsl.packing", "d3d"),
            _ if self.is_dxil() => return None,
            "vulkan" => Fix::argument("-fvk-use-gl-layout"),
            _ if was_tighter => Fix::argument("-fvk-use-scalar-layout"),
            _ => Fix::text("hlsl.packing", "vulkan"),
        })
    }

    pub(super) fn matrix_order(self, was_row_major: bool) -> Option<Fix> {
        self.is_hlsl().then(|| Fix::argument(if was_row_major { "-Zpr" } else { "-Zpc" }))
    }

    pub(super) fn narrow_types(self) -> Option<Fix> {
        let (old, new) = (self.old.contract.has_16_bit_types, self.new.contract.has_16_bit_types);
        let fix = if old { Fix::argument("-enable-16bit-types") } else { Fix::key("hlsl.args") };
        (self.is_hlsl() && old != new).then_some(fix)
    }

    /// For what only DXC's own container has.
    pub(super) fn dxc_route(self) -> Option<Fix> {
        let is_open = self.is_hlsl() && self.is_dxil() && self.new.is_written_by_bake();
        is_open.then(|| Fix::text("dxil.route", "dxc"))
    }
}
