//! Finds the macro that most failing shaders lack. It is only named, since its value is the user's choice.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::Refusal;
use super::common::most_common;
use super::draft::{Block, Draft, Key, Origin};
use super::trial::{Trial, Verdict};
use crate::files;
use crate::report::Message;

/// Each costs one compile of one shader.
const MOST_TRIED: usize = 16;

pub fn find_lacking(
    trial: &mut Trial,
    draft: &Draft,
    verdicts: &[Verdict],
) -> Result<Option<(String, Message)>, Refusal> {
    let failing = Vec::from_iter(draft.shaders.iter().zip(verdicts).filter(|it| it.1.failed > 0));
    let total = failing.len();
    let is_most = |(_, count): &(String, usize)| count * 2 >= total;
    let tried =
        if draft.origin == Origin::Folder { by_trial(trial, draft, &failing)? } else { None };
    let undeclared = || most_common(failing.iter().filter_map(|(_, verdict)| undeclared(verdict)));
    Ok(tried.filter(is_most).or_else(undeclared).filter(is_most).map(|(name, count)| {
        let message = format!("{count} of the {total} failing shader(s) lack the macro `{name}`");
        let help = format!(
            "add it to `defines`, or remove bake.toml and run `bake init -D {name}[=VALUE]`"
        );
        (name, Message::error(message).with_help(help))
    }))
}

/// Tries macros on one shader with the commonest error, and the first that mends it on all.
/// Gives that macro, and how many shaders it mends.
fn by_trial(
    trial: &mut Trial,
    draft: &Draft,
    failing: &[(&Block, &Verdict)],
) -> Result<Option<(String, usize)>, Refusal> {
    let usual = most_common(failing.iter().map(|(_, verdict)| verdict.complaint())).map(|it| it.0);
    let Some(&(sample, verdict)) = failing.iter().find(|it| Some(it.1.complaint()) == usual) else {
        return Ok(None);
    };
    // After a round of this shader alone, the session knows just the files that it reads.
    trial.try_out(draft, std::slice::from_ref(sample))?;
    let names = undeclared(verdict).into_iter().chain(tested_macros(trial, verdict));
    let names = Vec::from_iter(IndexSet::<_>::from_iter(names).into_iter().take(MOST_TRIED));
    let defining =
        |block: &Block, name: &str| block.with(Key::table("defines", [(name, "1".into())]));
    let copies =
        names.iter().map(|name| Block { name: Some(name.clone()), ..defining(sample, name) });
    let tried = trial.try_out(draft, &Vec::from_iter(copies))?;
    let Some((name, _)) = names.into_iter().zip(tried).find(|(_, it)| it.failed < verdict.failed)
    else {
        return Ok(None);
    };
    let all =
        trial.try_out(draft, &Vec::from_iter(failing.iter().map(|it| defining(it.0, &name))))?;
    let mended = all.iter().zip(failing).filter(|(new, (_, old))| new.failed < old.failed);
    Ok(Some((name, mended.count())))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// The name in capitals that the compiler did not know.
fn undeclared(verdict: &Verdict) -> Option<String> {
    let text = verdict.complaint();
    let name = text.split(['\'', '`']).nth(1).filter(|name| words(name).eq([*name]))?;
    let is_macro = name.len() > 1
        && name.starts_with(char::is_uppercase)
        && !name.contains(char::is_lowercase);
    (is_macro && (text.contains("undeclared") || text.contains("unknown type")))
        .then(|| name.into())
}

/// The macros that the last round's files test and never define, the nearest above the error first.
fn tested_macros(trial: &Trial, verdict: &Verdict) -> Vec<String> {
    let error =
        verdict.first_error.iter().flat_map(|it| it.location.iter().chain(&it.included_from));
    let (mut tested, mut defined) = (Vec::new(), HashSet::new());
    for path in trial.session.read.snapshot.states().into_keys() {
        let Ok(Some(bytes)) = files::read(&trial.session.root.join(&path)) else { continue };
        let near = error.clone().enumerate().find(|(_, location)| location.file == path);
        for (number, line) in (1..).zip(files::text(&bytes).lines()) {
            let Some(directive) = line.trim_start().strip_prefix('#') else { continue };
            let mut words = words(directive.split('/').next().unwrap_or_default());
            let distance = near.and_then(|(depth, it)| Some((depth, it.line.checked_sub(number)?)));
            match words.next() {
                Some("define") => defined.extend(words.next().map(String::from)),
                Some("if" | "ifdef" | "ifndef" | "elif") => {
                    tested
                        .extend(words.map(|word| (distance.is_none(), distance, word.to_owned())));
                }
                _ => {}
            }
        }
    }
    tested.sort();
    // Names that start with `_` or `GL_` are the compilers' own.
    let is_open = |name: &String| {
        name.starts_with(char::is_alphabetic)
            && !name.starts_with("GL_")
            && name != "defined"
            && !defined.contains(name)
    };
    tested.into_iter().map(|(.., name)| name).filter(is_open).collect()
}
