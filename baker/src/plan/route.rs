//! Which route each target's job takes, and which of `[dxil]`'s keys cannot go with the rest.

use bake_interface::{Language, Target};
use bake_translator::hlsl_options::PACKING;
use bake_translator::{BUFFERS, INSTALL_DXC, Route, VERTEX_SEMANTICS};

use super::PlannedShader;
use super::dxc::Dxc;
use crate::config::{COMPILER, Mistake, ROOT_SIGNATURE, ROUTE};

const OTHER_ROUTE: &str = "give this shader `dxil.route = \"auto\"`";

/// It follows from the config's targets and not from `--target`, so that cache keys agree.
pub fn of(shader: &PlannedShader, target: Target) -> Route {
    let settings = &shader.block.settings;
    let is_with_dxil = settings.targets.contains(&Target::Dxil)
        && settings.defines[&target] == settings.defines[&Target::Dxil];
    match settings.route() {
        Route::Dxc if target == Target::Dxil => Route::Dxc,
        Route::Auto if is_with_dxil && shader.may_use_dxc() && !needs_writer(shader) => Route::Auto,
        _ => Route::Spirv,
    }
}

/// Whether the config alone rules out DXC's container, so that compiling one would waste time.
fn needs_writer(shader: &PlannedShader) -> bool {
    let settings = &shader.block.settings;
    settings.preset.is_some()
        || settings.values.text(BUFFERS) == "raw"
        || settings.values.text(PACKING) == "vulkan"
        || shader.layout().is_some_and(|layout| layout.sets.values().any(|set| set.bindless))
}

pub fn check(shader: &PlannedShader, dxc: Option<&Dxc>) -> Result<(), Mistake> {
    let PlannedShader { path, block, .. } = shader;
    let settings = &block.settings;
    let has_dxil = shader.targets.contains(&Target::Dxil);
    if has_dxil && settings.embeds_root_signature() && block.layout.is_none() {
        let message = format!("`root_signature` embeds a layout's, and {path} has no layout");
        let help = "give one `layout`, which may be empty, to all the shaders that are to share it";
        return Err(Mistake::new(&settings.span(ROOT_SIGNATURE), message).with_help(help));
    }
    if settings.route() != Route::Dxc || !has_dxil {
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
