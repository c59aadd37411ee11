//! `preset = "sdl3"`. The back ends do not know of it: they are given values of their keys, a
//! [`Host`] and fixed places.

mod arrays;
mod image_fetch;
mod places;
mod sdl;
mod slots;

use bake_interface::Stage;

use crate::back::{BUFFERS, Emission, Host, VERTEX_SEMANTICS};
use crate::diagnostic::Result;
use crate::front::hlsl_options::PACKING;
use crate::keys::Key;
use crate::options::{SHADER_MODEL, VULKAN};
use crate::{EmitOptions, Preset};

/// What a preset says of a key of `bake.toml`.
pub enum PresetValue {
    Default(Key, &'static str),
    Required(Key, &'static str),
}

impl Preset {
    pub fn values(self) -> &'static [PresetValue] {
        use PresetValue::{Default, Required};
        &[
            Default(VULKAN, "1.0"),
            Default(SHADER_MODEL, "6.0"),
            // SDL_shadercross makes every target from DXC's SPIR-V, with DXC's default layout.
            Default(PACKING, "vulkan"),
            Required(BUFFERS, "raw"),
            Required(VERTEX_SEMANTICS, "location"),
        ]
    }
}

pub fn host(options: &EmitOptions) -> Host {
    let is_plain = options.preset.is_none();
    Host { has_draw_bases: is_plain, has_demotion: is_plain, sets_function_constants: is_plain }
}

pub fn check_stage(options: &EmitOptions, stage: Stage) -> Result<()> {
    options.preset.map_or(Ok(()), |Preset::Sdl3| sdl::check_stage(stage))
}

pub fn fit(shader: &mut Emission) -> Result<()> {
    shader.options.preset.map_or(Ok(()), |Preset::Sdl3| sdl::fit(shader))
}

pub fn check_output(shader: &mut Emission) -> Result<()> {
    shader.options.preset.map_or(Ok(()), |Preset::Sdl3| sdl::check_output(shader))
}
