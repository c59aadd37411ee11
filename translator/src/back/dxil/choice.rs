//! Chooses between DXC's container and bake's writer. The container wins, unless it would break a
//! promise that `bake.toml` or the source's `vk::` attributes rely on.

use bake_interface::{Place, Reflection, Stage, Writer, WrittenBy};

use super::{BUFFERS, VERTEX_SEMANTICS, comparison};
use crate::back::Reflector;
use crate::link::{Linkage, Rows};
use crate::place::{Home, Plan, PlannedResource};
use crate::products::Direct;
use crate::reflect::filled;
use crate::signature::linked_sides;
use crate::{
    Artifact, BindingOptions, Diagnostic, EmitOptions, Layout, Optimised, OptimisedModule, Outcome,
    Setting,
};
use bake_dxil::read::Container;

/// Why bake writes the DXIL, in words that follow "since".
pub(crate) struct Reason(String);

impl<T: Into<String>> From<T> for Reason {
    fn from(words: T) -> Self {
        Self(words.into())
    }
}

impl Reason {
    /// Notes it in what the writer gave, and says what that lacks.
    pub fn record(self, source: &Optimised, outcome: &mut Outcome<Artifact>) {
        let Self(reason) = self;
        let Some(artifact) = &mut outcome.value else {
            if outcome.errors().next().is_none() {
                let error = Diagnostic::error(format!("DXC's DXIL cannot be used, since {reason}"));
                outcome.diagnostics.push(error.with_help("remove this shader's `route = \"dxc\"`"));
            } else if source.direct.is_ok() {
                let note = format!("DXC's own DXIL cannot be used, since {reason}");
                outcome.diagnostics.push(Diagnostic::warning(note));
            }
            return;
        };
        outcome
            .diagnostics
            .extend(source.direct.as_ref().err().into_iter().flat_map(|it| it.warnings.clone()));
        if source.has_root_signature {
            let help = format!("create it in the host; bake wrote this DXIL, since {reason}");
            let warning = Diagnostic::warning("the root signature is left out of the baked shader");
            outcome.diagnostics.push(warning.with_help(help));
        }
        artifact.reflection.written_by = Some(filled!(WrittenBy { writer: Writer::Bake, reason }));
    }
}

/// DXC's container as an output, or why it will not do.
pub(super) fn take_container(
    source: &Optimised,
    options: &EmitOptions,
    linkage: Option<&Linkage>,
    reflector: Reflector,
) -> Result<Outcome<Artifact>, Reason> {
    check_settings(options)?;
    let direct = source.direct.as_ref().map_err(|absent| match is_bindless(&options.layout) {
        true => Reason::from("the layout has a bindless set"),
        false => Reason::from(&absent.reason),
    })?;
    let module = source.module.value.as_ref();
    check_linkage(direct.reflection.stage, options, linkage)?;
    check_container(direct, linkage)?;
    let unmatched = check_layout(module, direct, &options.layout)?;
    let mut reflection = direct.reflection.clone();
    if let Some(module) = module {
        check_source(module, direct)?;
        if let Some(planned) = direct.is_same_text.then(|| reflector(module)).flatten() {
            comparison::check(&planned, &reflection)?;
            reflection = comparison::merged(planned, reflection);
        }
    }
    // Only `route = "dxc"` leaves neither a module nor a message about one.
    let is_asked_for = module.is_none() && source.module.diagnostics.is_empty();
    let reason =
        if is_asked_for { "`route` is \"dxc\"" } else { "nothing needs bake's writer" }.into();
    reflection.written_by = Some(filled!(WrittenBy { writer: Writer::Dxc, reason }));
    Ok(finished(direct, reflection, unmatched, options))
}

fn finished(
    direct: &Direct,
    reflection: Reflection,
    unmatched: Vec<Setting>,
    options: &EmitOptions,
) -> Outcome<Artifact> {
    let Some(mut container) = Container::read(&direct.container) else {
        return Outcome::failed(Diagnostic::internal("cannot read the DXIL that DXC wrote"));
    };
    if options.strip {
        container.remove_reflection();
    }
    let artifact = Artifact { code: container.signed(), reflection, symbols: None, unmatched };
    Outcome { value: Some(artifact), diagnostics: direct.warnings.clone() }
}

fn is_bindless(layout: &Layout) -> bool {
    layout.sets.values().any(|set| set.bindless)
}

fn check_settings(options: &EmitOptions) -> Result<(), Reason> {
    if options.preset.is_some() {
        return Err("a `preset` places the resources".into());
    }
    if options.values.text(BUFFERS) == "raw" {
        return Err("`buffers` is \"raw\"".into());
    }
    Ok(())
}

fn check_linkage(
    stage: Stage,
    options: &EmitOptions,
    linkage: Option<&Linkage>,
) -> Result<(), Reason> {
    use Stage::{Geometry, Mesh, TessEval, Vertex};
    let flips_alone = options.flip_y && matches!(stage, Vertex | TessEval | Geometry | Mesh);
    if linkage.map_or(flips_alone, |it| it.flips) {
        return Err("`flip_y` negates Y".into());
    }
    if stage == Vertex && options.values.text(VERTEX_SEMANTICS) == "location" {
        return Err("`vertex_semantics` is \"location\"".into());
    }
    if linked_sides(stage).contains(&true) && !options.layout.varyings.is_empty() {
        return Err("the layout lists `varyings`".into());
    }
    for ports in linkage.iter().flat_map(|it| [&it.inputs, &it.outputs]) {
        return Err(match ports.rows {
            _ if ports.named_by_location => "a partner in its pipeline is not HLSL",
            Rows::Moved(_) => "DXC would not pack its inputs as the stage before it writes them",
            Rows::ByLocation => "it can meet its partner's varyings only by location",
            Rows::Own | Rows::Direct => continue,
        }
        .into());
    }
    Ok(())
}

/// Looks for what DXC writes as it is told, and Direct3D 12 would refuse.
fn check_container(direct: &Direct, linkage: Option<&Linkage>) -> Result<(), Reason> {
    let Some(container) = Container::read(&direct.container) else { return Ok(()) };
    let Reflection { stage, push_constants, shader_record, .. } = &direct.reflection;
    let wanted = linkage.and_then(|it| it.payload_size);
    if wanted.is_some() && wanted != container.payload_size(*stage) {
        return Err("it must state the size of its task shader's payload".into());
    }
    // The source's own root signature may bind them as a buffer.
    let roots = push_constants.iter().filter(|_| !container.has_root_signature());
    for constants in roots.chain(shader_record) {
        if let Place::Register(register) = constants.place
            && container.indexes_rows_of(register) == Some(true)
        {
            let name = &constants.name;
            return Err(
                format!("`{name}` is indexed at run time, as root constants cannot be").into()
            );
        }
    }
    Ok(())
}

/// Gives the settings that match nothing in this shader.
fn check_layout(
    module: Option<&OptimisedModule>,
    direct: &Direct,
    layout: &Layout,
) -> Result<Vec<Setting>, Reason> {
    let changes = |options: &BindingOptions| {
        options.place.dxil.is_some()
            || options.sampler_place.dxil.is_some()
            || options.sampler.is_some()
            || options.read_only
            || options.heap
    };
    let mut rules = layout.sets.values().flat_map(|set| &set.bindings);
    let may_change = is_bindless(layout)
        || layout.places.values().any(|pins| pins.dxil.is_some())
        || rules.any(|rule| rule.to_set.is_some() || changes(&rule.options));
    // Only a module of the container's own text shows which resources the layout picks.
    let analysed = module.and_then(|it| Some((it, it.analysis.as_ref()?)));
    if may_change && !(direct.is_same_text && analysed.is_some()) {
        return Err("the layout has places for Direct3D 12".into());
    }
    let Some((module, analysis)) = analysed else { return Ok(Vec::new()) };
    let plan = Plan::new(layout, module.entry.stage, &analysis.declared.resources)
        .map_err(|_| Reason::from("the layout has a mistake"))?;
    let is_changed = |planned: &&PlannedResource| {
        !planned.declared.is_descriptor_heap()
            && (planned.home != Home::Bound
                || planned.set != planned.declared.resource.set
                || changes(&planned.options))
    };
    if let Some(planned) = plan.all.iter().find(is_changed) {
        return Err(format!("the layout places `{}`", planned.name()).into());
    }
    Ok([&module.unmatched[..], &plan.unmatched].concat())
}

fn check_source(module: &OptimisedModule, direct: &Direct) -> Result<(), Reason> {
    let Some(analysis) = &module.analysis else { return Ok(()) };
    // A constant behind `__spirv__` leaves Direct3D its own value, unless `constants` gives one.
    if analysis.constants.iter().any(|it| it.frozen || direct.is_same_text) {
        return Err("it has specialisation constants to freeze".into());
    }
    if analysis.signatures.iter().any(|it| it.is_stated) {
        return Err("`vk::location` places its varyings".into());
    }
    Ok(())
}
