//! Asks DXC what bake's writer needs in order to pass varyings as DXC does, and SPIR-V cannot say.
//! Most stages need nothing, and so cost no further compile.

use std::collections::BTreeMap;

use bake_dxil::read::Source;
use bake_interface::Type;

use super::options::Options;
use super::route::{NO_LINES, to_container};
use crate::diagnostic::Result;
use crate::front::includes::ROOT_NAME;
use crate::front::{Call, LanguageInfo};
use crate::link::Semantic;
use crate::meaning::Annotations;
use crate::signature::{CLASSES, Hints, Passed, is_enough, linked_sides, of_container, passed};
use crate::spirv::Spirv;
use crate::{Entry, Preprocessed};

/// `container` is what DXC has already made of this text.
pub(in crate::front) fn hints(
    call: &mut Call,
    text: &Preprocessed,
    entry: &Entry,
    (words, annotations): (&[u32], &Annotations),
    container: Option<&[u8]>,
) -> Result<Option<Hints>> {
    let (info, stage) = (LanguageInfo::of(text.language), entry.stage);
    let path =
        call.options.dxc.as_ref().filter(|_| info.uses_dxc && linked_sides(stage).contains(&true));
    let Some(path) = path else { return Ok(None) };
    // Step 3 reports a module that cannot be loaded.
    let Ok(spirv) = Spirv::load(words) else { return Ok(None) };
    let mut varyings = Vec::new();
    for (class, _) in
        CLASSES.into_iter().zip(linked_sides(stage)).filter(|&(_, is_linked)| is_linked)
    {
        varyings.extend(passed(&spirv, (info.meaning, stage), &annotations.semantics, class)?);
    }
    let (dxc, options) = (call.libraries.get(path)?, &Options::from(call.options));
    let compile = |extra: &[&str]| {
        to_container(dxc, (ROOT_NAME, text.text()), entry, options, extra).ok()?.value
    };

    let mut hints = Hints::default();
    if container.is_none() && !is_enough(&varyings, stage) {
        hints.packed = compile(&["-Vd", NO_LINES]).and_then(|it| of_container(&it, stage));
    }
    varyings.retain(Passed::may_be_matrix);
    if varyings.is_empty() {
        return Ok(Some(hints));
    }
    if let Some(by_columns) = &annotations.column_major {
        hints
            .column_major
            .extend(varyings.iter().map(|it| (it.variable, by_columns.contains(&it.variable))));
        return Ok(Some(hints));
    }
    let may_have_rows =
        text.text().contains("row_major") || options.args.iter().any(|it| it.ends_with("Zpr"));
    let is_plain = |it: &Passed| !may_have_rows && matches!(it.varying.ty, Type::Matrix { .. });
    // Only the module from before DXC's passes still has the types of the entry point's parameters.
    let source = (!varyings.iter().all(is_plain)).then(|| compile(&["-fcgl"])).flatten();
    // `None` where declarations disagree.
    let mut known = BTreeMap::new();
    let source = source.and_then(|it| Source::parse(&it).ok());
    for (semantic, by_columns) in source.iter().flat_map(Source::matrix_orders) {
        let order = known.entry(Semantic::parse(&semantic)).or_insert(Some(by_columns));
        *order = order.filter(|&it| it == by_columns);
    }
    for passed in &varyings {
        let semantic = passed.varying.semantic.as_deref().map(Semantic::parse);
        let said = semantic.and_then(|it| *known.get(&it)?).or(is_plain(passed).then_some(true));
        hints.column_major.extend(said.map(|it| (passed.variable, it)));
    }
    Ok(Some(hints))
}
