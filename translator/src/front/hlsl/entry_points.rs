//! Finds a source's entry points, and says what is wrong with one that was asked for.

use bake_interface::Stage;

use super::declarations::{self, Attribute, Declaration, Declarations, Kind};
use super::options::Options;
use super::tree::Tree;
use super::{is_ray_stage, refusals, route};
use crate::diagnostic::Result;
use crate::front::tokens::Token;
use crate::front::{Call, entries};
use crate::{Diagnostic, Entry, FoundEntry, Preprocessed};

pub(super) fn find(call: &mut Call, text: &Preprocessed) -> Result<Vec<FoundEntry>> {
    check_brackets(text)?;
    let options = &Options::from(call.options);
    let dump = match options.dxc.as_ref().filter(|_| may_be_marked(text.text())) {
        Some(path) => call.libraries.get(path)?.syntax_tree(text.text(), None, options)?.value,
        None => None,
    };
    // Where DXC has no tree, the tokens give the entry points that its errors are then reported for.
    let declarations = match &dump {
        Some(dump) => Tree::read(dump, text.text()).declarations,
        None => Declarations::read(text.text()),
    };
    let marked = marked_entries(text, &declarations);
    if route::needs_library(&declarations, &marked, call.options.route) {
        let library = Stage::Library;
        return Ok(vec![FoundEntry { name: library.name().into(), stage: Some(library) }]);
    }
    let marked = marked?;
    if marked.is_empty() { entries::main(text) } else { Ok(marked) }
}

fn is_mark(pair: &[Token]) -> bool {
    pair[0].text.eq_ignore_ascii_case("shader") && pair[1].text == "("
}

/// False only for a text that cannot have a `[shader("…")]`, which saves asking DXC.
fn may_be_marked(text: &str) -> bool {
    declarations::outside_directives(text).windows(2).any(is_mark)
}

/// Every `[shader("…")]` function.
fn marked_entries(
    preprocessed: &Preprocessed,
    declarations: &Declarations,
) -> Result<Vec<FoundEntry>> {
    let mut found = Vec::new();
    for function in declarations.of_kind(Kind::Function) {
        if let Some(attribute) = function.attribute("shader") {
            let entry = FoundEntry {
                name: function.name.text.into(),
                stage: Some(marked_stage(preprocessed, attribute)?),
            };
            if !found.contains(&entry) {
                found.push(entry);
            }
        }
    }
    Ok(found)
}

/// An open bracket would hide the entry points after it. The compiler reports any other.
fn check_brackets(preprocessed: &Preprocessed) -> Result<()> {
    let tokens = declarations::outside_directives(preprocessed.text());
    let last_mark = tokens.windows(2).rfind(|pair| is_mark(pair)).map_or(0, |pair| pair[0].start);
    match declarations::unclosed(&tokens).filter(|bracket| bracket.start < last_mark) {
        Some(bracket) => {
            let error = Diagnostic::error(format!("this `{}` is not closed", bracket.text))
                .with_help("close it, so that the entry points after it can be found");
            Err(preprocessed.place_at(error, bracket.start).into())
        }
        None => Ok(()),
    }
}

fn marked_stage(
    preprocessed: &Preprocessed,
    &Attribute { argument, start, .. }: &Attribute,
) -> Result<Stage> {
    entries::stage_named(argument).ok_or_else(|| match argument {
        "node" => refusals::lost(preprocessed, "a work graph's node", start),
        _ => preprocessed
            .place_at(Diagnostic::error(format!("unknown stage `{argument}`")), start)
            .into(),
    })
}

pub(super) fn entry_function<'d, 'a>(
    preprocessed: &Preprocessed,
    declarations: &'d Declarations<'a>,
    entry: &Entry,
) -> Result<&'d Declaration<'a>> {
    let functions = declarations.of_kind(Kind::Function);
    functions.clone().rfind(|function| function.name.text == entry.name).ok_or_else(|| {
        let looks_like_entry = |function: &&Declaration| {
            let has_semantic = |declaration: &Declaration| declaration.semantic.is_some();
            let mut structures = function
                .members
                .iter()
                .chain([*function])
                .flat_map(|part| declarations.structures(part));
            ["shader", "numthreads"].iter().any(|name| function.attribute(name).is_some())
                || function.any(&has_semantic)
                || structures.any(|structure| structure.any(&has_semantic))
        };
        let names: Vec<String> =
            functions.filter(looks_like_entry).map(|function| function.name.text.into()).collect();
        entries::missing(&preprocessed.path, &entry.name, &names)
    })
}

pub(super) fn check_stage(
    preprocessed: &Preprocessed,
    function: &Declaration,
    entry: &Entry,
) -> Result<()> {
    let (error, offset) = match function.attribute("shader") {
        Some(attribute) => match marked_stage(preprocessed, attribute)? {
            stage if stage == entry.stage => return Ok(()),
            stage => (entries::wrong_stage(entry, stage), attribute.start),
        },
        None if is_ray_stage(entry.stage) => {
            let message = format!("`{}` is not marked as a {} shader", entry.name, entry.stage);
            let help = "a ray tracing entry point needs a `[shader(\"…\")]` attribute";
            (Diagnostic::error(message).with_help(help), function.name.start)
        }
        None => return Ok(()),
    };
    Err(preprocessed.place_at(error, offset).into())
}
