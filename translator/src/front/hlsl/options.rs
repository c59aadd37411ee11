//! HLSL's keys of `bake.toml`.

use std::path::PathBuf;

use bake_interface::RegisterClass;

use crate::keys::Kind::{List, Table, Text, Word};
use crate::keys::NUMBER;
use crate::options::{SHADER_MODEL, VULKAN};
use crate::{DirectOptions, FrontOptions, Route, Version};

crate::keys! {
    KEYS:
    /// How HLSL is compiled
    TABLE = "hlsl", Table(&[]);
    /// Arguments passed to DXC
    ARGS = "hlsl.args", List(&Text);
    /// Added to a register to give its Vulkan binding
    SHIFTS = "hlsl.shifts", Table(&[]);
    /// Added to each t register
    T = "hlsl.shifts.t", NUMBER, "0";
    /// Added to each s register
    S = "hlsl.shifts.s", NUMBER, "128";
    /// Added to each b register
    B = "hlsl.shifts.b", NUMBER, "256";
    /// Added to each u register
    U = "hlsl.shifts.u", NUMBER, "384";
    /// With spirv, DXC's own SPIR-V is used, and not what bake reads back from its DXIL; with debug, only in a profile that has debug and does not optimise
    BACK_END = "hlsl.back_end", Word(|| vec!["auto", "spirv", "debug"]), "'auto'";
    /// How buffers are packed: vulkan is for code written against DXC's Vulkan default
    PACKING = "hlsl.packing", Word(|| vec!["d3d", "vulkan"]), "'d3d'";
}

#[derive(Clone)]
pub struct Options {
    pub vulkan: Version,
    pub shader_model: Version,
    pub debug: bool,
    pub route: Route,
    pub direct: DirectOptions,
    /// `None` for glslang's HLSL front end.
    pub dxc: Option<PathBuf>,
    pub args: Vec<String>,
    pub shifts: Shifts,
    pub packing: Packing,
    /// The value of `back_end`, if by that DXC's SPIR-V back end must write the module.
    pub asks_for_back_end: Option<&'static str>,
}

impl Options {
    /// Whether a debugger is to find the source's variables.
    pub fn keeps_variables(&self) -> bool {
        self.debug && !self.direct.optimize
    }
}

#[derive(Clone, Copy)]
pub struct Shifts {
    pub t: u32,
    pub s: u32,
    pub b: u32,
    pub u: u32,
}

impl Shifts {
    pub fn of(self, class: RegisterClass) -> u32 {
        match class {
            RegisterClass::B => self.b,
            RegisterClass::T => self.t,
            RegisterClass::U => self.u,
            RegisterClass::S => self.s,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    D3d,
    Vulkan,
}

impl From<&FrontOptions> for Options {
    fn from(FrontOptions { values, dxc, debug, route, direct }: &FrontOptions) -> Self {
        let [t, s, b, u] = [T, S, B, U].map(|shift| values.get(shift));
        Self {
            vulkan: values.get(VULKAN),
            shader_model: values.get(SHADER_MODEL),
            debug: *debug,
            route: *route,
            direct: *direct,
            dxc: dxc.clone(),
            args: values.list(ARGS).into(),
            asks_for_back_end: match values.text(BACK_END) {
                "spirv" => Some("spirv"),
                "debug" if *debug && !direct.optimize => Some("debug"),
                _ => None,
            },
            shifts: Shifts { t, s, b, u },
            packing: if values.text(PACKING) == "vulkan" { Packing::Vulkan } else { Packing::D3d },
        }
    }
}
