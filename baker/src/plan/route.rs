//! What `route = "dxc"` cannot go with.

use bake_interface::{Language, Target};
use bake_translator::{BUFFERS, Route, VERTEX_SEMANTICS};

use super::PlannedShader;
use super::dxc::Dxc;
use crate::config::{COMPILER, Mistake, ROUTE};

const OTHER_ROUTE: &str = "give this shader `dxil.route = \"spirv\"`";
pub const INSTALL_DXC: &str =
    "install the Vulkan SDK or a DXC release, or set BAKE_DXC to the dxcompiler library";

pub fn check(shader: &PlannedShader, dxc: Option<&Dxc>) -> Result<(), Mistake> {
    let PlannedShader { path, block, .. } = shader;
    let settings = &block.settings;
    if settings.route(Target::Dxil) != Route::Dxc || !shader.targets.contains(&Target::Dxil) {
        return Ok(());
    }
    let (at_route, at_compiler) = (&settings.span(ROUTE), &settings.span(COMPILER));
    let (span, problem, help) = if shader.language != Some(Language::Hlsl) {
        (at_route, format!("takes only HLSL, which {path} is not"), OTHER_ROUTE)
    } else if settings.compiler() == "builtin" {
        (at_compiler, "cannot use the built-in compiler".into(), "write \"dxc\" here")
    } else if dxc.is_none() {
        (at_route, "needs DXC, which was not found".into(), INSTALL_DXC)
    } else if let Some(layout) = block.layout {
        let name = &shader.config.layouts[layout].name;
        (at_route, format!("cannot give {path} the layout `{name}`"), OTHER_ROUTE)
    } else if settings.flip_y.contains(&Target::Dxil) {
        (at_route, "cannot apply `flip_y`".into(), OTHER_ROUTE)
    } else if settings.preset.is_some() {
        (at_route, "cannot apply a `preset`".into(), OTHER_ROUTE)
    } else if settings.values.text(BUFFERS) == "raw" {
        (at_route, "cannot apply `buffers = \"raw\"`".into(), OTHER_ROUTE)
    } else if settings.values.text(VERTEX_SEMANTICS) == "location" {
        (at_route, "cannot apply `vertex_semantics = \"location\"`".into(), OTHER_ROUTE)
    } else if let Some(constant) = block.variants.constants.first() {
        (&constant.span, "has no specialisation constants".into(), "use `variants` or `defines`")
    } else {
        return Ok(());
    };
    Err(Mistake::new(span, format!("`route = \"dxc\"` {problem}")).with_help(help))
}
