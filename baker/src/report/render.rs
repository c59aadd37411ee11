//! A message as text, in rustc's manner.

use std::ops::Range;

use annotate_snippets::{self as snippets, AnnotationKind, Element, Origin, Renderer, Snippet};
use bake_translator::Location;
use indexmap::IndexMap;

use super::{Affected, Level, Message};

/// The most entry points that one message lists.
const LISTED: usize = 6;

pub fn render(message: &Message, renderer: &Renderer) -> String {
    let level = match message.level {
        Level::Error => snippets::Level::ERROR,
        Level::Warning => snippets::Level::WARNING,
        Level::Note => snippets::Level::NOTE,
    };
    let mut elements = Vec::new();
    match (&message.location, &message.file) {
        (Some(location), _) => elements.push(excerpt(location, AnnotationKind::Primary, None)),
        (None, Some(file)) if message.setting.is_none() => elements.push(Origin::path(file).into()),
        (None, _) => {}
    }
    if let Some(setting) = &message.setting {
        let kind =
            if elements.is_empty() { AnnotationKind::Primary } else { AnnotationKind::Context };
        elements.push(excerpt(setting, kind, Some("set here")));
    }

    let more = message.affected.len().saturating_sub(LISTED);
    let includers = message.included_from.iter();
    let notes = includers
        .map(|Location { file, line, .. }| format!("included from {file}:{line}"))
        .chain(message.affected.iter().take(LISTED).map(describe))
        .chain((more > 0).then(|| format!("and in {more} more")))
        .chain(message.note.clone());
    elements.extend(notes.map(|note| snippets::Level::NOTE.message(printable(&note)).into()));
    let help = message.help.iter().map(|help| snippets::Level::HELP.message(printable(help)));
    elements.extend(help.map(Element::from));

    // A primary title cannot hold a line break.
    let (title, rest) = message.message.split_once('\n').unwrap_or((&message.message, ""));
    if !rest.trim().is_empty() {
        elements.push(snippets::Level::NOTE.no_name().message(printable(rest)).into());
    }
    renderer.render(&[level.primary_title(title).elements(elements)])
}

/// A line for the message and one for each line that led to it, as GCC writes them.
pub fn short(message: &Message) -> String {
    let position = |Location { file, line, column, .. }: &Location| {
        format!("{file}:{line}:{}", column.unwrap_or(1))
    };
    let level = match message.level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "note",
    };
    let at = message.location.as_ref().or(message.setting.as_ref()).map(position);
    let at = at.or(message.file.as_ref().map(|file| format!("{file}:1:1")));
    let mut first = format!("{}: {level}: {}", at.as_deref().unwrap_or("bake"), message.message);
    first.extend(message.help.iter().map(|help| format!("; {help}")));
    first.extend(message.affected.first().map(|affected| match message.affected.len() {
        1 => format!(" [{}]", describe(affected)),
        count => format!(" [{}, and in {} more]", describe(affected), count - 1),
    }));
    let includers = message.included_from.iter().map(|at| (at, "included from here"));
    let setting = message.setting.iter().filter(|_| message.location.is_some());
    let notes = includers.chain(setting.map(|at| (at, "set here")));
    let notes = notes.map(|(at, note)| format!("{}: note: {note}", position(at)));
    [first].into_iter().chain(notes).map(|it| printable(&it).replace('\n', "; ") + "\n").collect()
}

/// Notes reach the terminal as they are, and may quote a user's text.
fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', " ")
}

fn excerpt<'a>(
    location: &'a Location,
    kind: AnnotationKind,
    label: Option<&'a str>,
) -> Element<'a> {
    let Location { file, line, column, text } = location;
    let Some(text) = text else {
        let origin = Origin::path(file).line(*line as usize);
        return column.iter().fold(origin, |origin, &at| origin.char_column(at as usize)).into();
    };
    let annotation = kind.span(underlined(text, *column)).label(label);
    let snippet = Snippet::source(text).path(file).line_start(*line as usize);
    snippet.fold(false).annotation(annotation).into()
}

/// The word or string at `column`, or with no column the whole line.
fn underlined(text: &str, column: Option<u32>) -> Range<usize> {
    let Some(column) = column else {
        let start = text.len() - text.trim_start().len();
        return start..start + text.trim().len();
    };
    let before = column.saturating_sub(1) as usize;
    let start = text.char_indices().nth(before).map_or(text.len(), |(at, _)| at);
    let rest = &text[start..];
    let length = match rest.chars().next() {
        Some(quote @ ('"' | '\'')) => rest[1..].find(quote).map_or(1, |end| end + 2),
        _ => rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len()),
    };
    start..start + length
}

fn describe(affected: &Affected) -> String {
    let Affected { name, entry, variants, of_variants, first, common, .. } = affected;
    let pairs = |pairs: &IndexMap<String, String>| {
        pairs.iter().map(|(axis, value)| format!("{axis}={value}")).collect::<Vec<_>>().join(" ")
    };
    let which = match (*variants, *of_variants) {
        _ if first.is_empty() => String::new(),
        (1, _) => format!(" with {}", pairs(first)),
        (some, all) if some == all => format!(" (all {all} variants)"),
        (some, all) if common.is_empty() => {
            format!(" ({some} of {all} variants, such as {})", pairs(first))
        }
        (some, all) => format!(" with {} ({some} of {all} variants)", pairs(common)),
    };
    let targets: Vec<_> = affected.targets.iter().map(|target| target.name()).collect();
    let targets = format!(", for {}", targets.join(" and "));
    let targets = if affected.is_every_target { "" } else { &targets };
    let entry = entry.as_ref().map_or(String::new(), |entry| format!(":{entry}"));
    format!("in {name}{entry}{which}{targets}")
}
