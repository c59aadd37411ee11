//! Finds where a pipeline's stages disagree.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bake_interface::{ResourceKind, Scalar, Type, Varying};

use super::interface::{Port, UsedResource};
use super::locations::MOST_ROWS;
use super::{Interface, Member, Mode, Semantic, Sharing};
use crate::Diagnostic;
use crate::diagnostic::{Result, fail};

/// The part of a varying that lies in one location.
struct Row {
    location: u32,
    semantic: Option<Semantic>,
    components: Range<u32>,
    scalar: Scalar,
}

fn rows(varying: &Varying) -> Vec<Row> {
    fn vectors(ty: &Type, found: &mut Vec<(Scalar, u32)>) {
        match *ty {
            _ if found.len() >= MOST_ROWS as usize => {}
            Type::Scalar { scalar } => vectors(&Type::Vector { scalar, length: 1 }, found),
            Type::Vector { scalar, length } => {
                let components = length * scalar.size().div_ceil(4);
                let starts = (0..components).step_by(4);
                found.extend(starts.map(|at| (scalar, (components - at).min(4))));
            }
            Type::Matrix { scalar, rows, columns, row_major, .. } => {
                let (count, length) = if row_major { (rows, columns) } else { (columns, rows) };
                (0..count).for_each(|_| vectors(&Type::Vector { scalar, length }, found));
            }
            Type::Array { ref element, length, .. } => {
                (0..length.unwrap_or(1).min(MOST_ROWS)).for_each(|_| vectors(element, found));
            }
            Type::Struct(ref block) => {
                block.members.iter().for_each(|member| vectors(&member.ty, found))
            }
            _ => found.push((Scalar::U64, 2)),
        }
    }
    let Some(first) = varying.location else { return Vec::new() };
    let mut found = Vec::new();
    vectors(&varying.ty, &mut found);
    let row = |((scalar, count), row): ((Scalar, u32), u32)| Row {
        location: first.saturating_add(row),
        semantic: Semantic::of(varying).map(|semantic| semantic.plus(row)),
        components: varying.component..varying.component.saturating_add(count),
        scalar,
    };
    found.into_iter().zip(0..).map(row).collect()
}

/// One past the last component that the varyings have in each location.
pub(super) fn columns_by_location(ports: &[Port]) -> BTreeMap<u32, u32> {
    let mut widths = BTreeMap::new();
    for row in ports.iter().flat_map(|port| rows(&port.varying)) {
        let width = widths.entry(row.location).or_default();
        *width = row.components.end.max(*width);
    }
    widths
}

/// The output that holds the first row of `input`, if every row is written. A built-in has none.
pub(super) fn source_of<'a>(
    input: &Port,
    written: &'a [Port],
    by_semantic: bool,
    (writer, reader): (&Member, &Member),
) -> Result<Option<&'a Varying>> {
    let input = &input.varying;
    let mut source = None;
    for needed in rows(input) {
        let outputs = written.iter().map(|port| &port.varying);
        let mut candidates =
            outputs.flat_map(|output| rows(output).into_iter().map(move |row| (output, row)));
        let found = candidates.find(|(_, row)| match by_semantic {
            true => row.semantic == needed.semantic,
            false => {
                row.location == needed.location && row.components.contains(&needed.components.start)
            }
        });
        let problem = match &found {
            None => "reads a varying that the stage before it does not write",
            Some((_, row)) if row.location != needed.location => {
                "has a varying at another location than the stage before it"
            }
            Some((output, _)) if output.patch != input.patch => {
                "disagrees with the stage before it on whether a varying is per patch"
            }
            Some((_, row)) if row.scalar != needed.scalar => {
                "gives a varying another type than the stage before it"
            }
            Some((_, row)) if row.components.end < needed.components.end => {
                "reads more of a varying than the stage before it writes"
            }
            Some((output, _)) => {
                source = source.or(Some(*output));
                continue;
            }
        };
        let shown: Vec<_> = match found {
            Some((output, _)) => vec![declaration(output, writer, "out")],
            None => {
                let located = written.iter().filter(|port| port.varying.location.is_some());
                located.map(|port| declaration(&port.varying, writer, "out")).collect()
            }
        };
        let shown = if shown.is_empty() { "no varying".into() } else { shown.join("\n    ") };
        let (first, second) = (writer.label, reader.label);
        let help = format!(
            "make the two agree\n`{first}` writes\n    {shown}\n`{second}` reads\n    {}",
            declaration(input, reader, "in")
        );
        return fail(format!("`{second}` {problem}"), help);
    }
    Ok(source)
}

/// The varying as HLSL would declare it if it is matched by semantic, and else as GLSL would.
fn declaration(varying: &Varying, member: &Member, direction: &str) -> String {
    let is_hlsl = member.interface.is_some_and(|interface| interface.matches_by_semantic);
    let (ty, location) = (spell(&varying.ty, is_hlsl), varying.location.unwrap_or(0));
    let patch = if varying.patch { "patch " } else { "" };
    let declared = format!("{patch}{direction} {ty} {};", varying.name);
    match (&varying.semantic, varying.component) {
        (Some(semantic), _) => format!("{patch}{ty} : {semantic}; // location {location}"),
        (None, 0) => format!("layout(location = {location}) {declared}"),
        (None, at) => format!("layout(location = {location}, component = {at}) {declared}"),
    }
}

fn spell(ty: &Type, is_hlsl: bool) -> String {
    let names = |scalar| match scalar {
        Scalar::F32 => ("float".into(), String::new()),
        Scalar::F64 => ("double".into(), "d".into()),
        Scalar::I32 => ("int".into(), "i".into()),
        Scalar::U32 => ("uint".into(), "u".into()),
        Scalar::Bool => ("bool".into(), "b".into()),
        other => {
            let short = format!("{other:?}").to_lowercase();
            let long = short.replace('i', "int").replace('u', "uint").replace('f', "float");
            (long + "_t", short)
        }
    };
    match *ty {
        Type::Scalar { scalar } => names(scalar).0,
        Type::Vector { scalar, length } if is_hlsl => format!("{}{length}", names(scalar).0),
        Type::Vector { scalar, length } => format!("{}vec{length}", names(scalar).1),
        Type::Matrix { scalar, rows, columns, .. } if is_hlsl => {
            format!("{}{rows}x{columns}", names(scalar).0)
        }
        Type::Matrix { scalar, rows, columns, .. } => {
            format!("{}mat{columns}x{rows}", names(scalar).1)
        }
        Type::Array { ref element, length, .. } => {
            format!("{}[{}]", spell(element, is_hlsl), length.unwrap_or(0))
        }
        Type::Struct(ref block) => block.name.clone(),
        _ => "address".into(),
    }
}

/// The tessellation modes of two stages together.
pub(super) fn merged_modes(
    (writer, first): (&str, &Interface),
    (reader, second): (&str, &Interface),
) -> Result<BTreeSet<Mode>> {
    let subject = |mode: &Mode| mode.kind().and_then(Mode::subject).unwrap_or_default();
    let spell = |mode: &Mode| match (mode.kind(), mode.1) {
        (Some(kind), None) => format!("{kind:?}"),
        (_, size) => size.unwrap_or(0).to_string(),
    };
    for one in &first.modes {
        let what = subject(one);
        if let Some(two) = second.modes.iter().find(|&two| subject(two) == what && two != one) {
            let (one, two) = (spell(one), spell(two));
            let message =
                format!("the tessellation {what} is {one} in `{writer}`, but {two} in `{reader}`");
            return fail(message, "make the two agree");
        }
    }
    Ok(&first.modes | &second.modes)
}

/// Warns if two stages bind different resources at one place. Each comes with its stage's label.
pub fn shared_place(
    (first, one): (&str, &UsedResource),
    (second, two): (&str, &UsedResource),
    sharing: Sharing,
) -> Option<Diagnostic> {
    use ResourceKind::{CombinedSampler, Sampler, Texture};
    let combine =
        [one.kind, two.kind].iter().all(|kind| matches!(kind, Texture | Sampler | CombinedSampler));
    let are_two = || match one.kind == two.kind {
        true => one.register.and(two.register).is_some() && one.name != two.name,
        false => !combine,
    };
    let (set, binding) = one.binding;
    let place = match (sharing, one.register) {
        (Sharing::Bindings, _) if one.binding == two.binding && are_two() => {
            format!("set {set}, binding {binding}")
        }
        (Sharing::Registers, Some(register))
            if one.register == two.register && one.name != two.name =>
        {
            register.to_string()
        }
        _ => return None,
    };
    let message =
        format!("`{}` of `{first}` and `{}` of `{second}` are both at {place}", one.name, two.name);
    let help = "move one, unless they are one resource or each is visible to its own stage alone";
    Some(Diagnostic::warning(message).with_help(help))
}
