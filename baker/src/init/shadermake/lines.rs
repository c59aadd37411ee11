//! The lines of a ShaderMake config, with its conditions and its `{a,b}` lists worked out.

use crate::config::{Mistake, Span};
use crate::init::axes::MAX_VARIANTS;

pub struct Line {
    pub span: Span,
    /// The words of each permutation. The first is the source's path.
    pub permutations: Vec<Vec<String>>,
}

pub fn read(text: &str, is_defined: impl Fn(&str) -> bool) -> Result<Vec<Line>, Mistake> {
    let (mut lines, mut conditions, mut end) = (Vec::new(), Vec::<(bool, Span)>::new(), 0);
    for whole in text.split_inclusive('\n') {
        let span = end + whole.len() - whole.trim_start().len()..end + whole.len();
        end = span.end;
        let mistake = |message: &str| Mistake::new(&span, message);
        let unopened = || mistake("no `#if` is open here");
        match Vec::from_iter(whole.split_whitespace())[..] {
            [] => {}
            [first, ..] if first.starts_with("//") => {}
            ["#ifdef", name, ..] => conditions.push((is_defined(name), span.clone())),
            ["#if", value @ ("0" | "1"), ..] => conditions.push((value == "1", span.clone())),
            ["#else", ..] => conditions.last_mut().ok_or_else(unopened)?.0 ^= true,
            ["#endif", ..] => _ = conditions.pop().ok_or_else(unopened)?,
            [first, ..] if first.starts_with('#') => {
                let help = "a config has `#ifdef`, `#if 0`, `#if 1`, `#else` and `#endif`, and `//` comments";
                return Err(mistake("this is no directive of ShaderMake's").with_help(help));
            }
            _ if conditions.iter().all(|(holds, _)| *holds) => {
                let permutations = expand(whole).map_err(|message| mistake(&message))?;
                let permutations = permutations.iter().map(|it| words(it)).collect();
                lines.push(Line { permutations, span });
            }
            _ => {}
        }
    }
    match conditions.last() {
        Some((_, span)) => Err(Mistake::new(span, "this has no `#endif`")),
        None => Ok(lines),
    }
}

fn expand(mut rest: &str) -> Result<Vec<String>, String> {
    let mut starts = vec![String::new()];
    while let Some((before, after)) = rest.split_once('{') {
        let (list, after) = after.split_once('}').ok_or("a `{` here has no `}`")?;
        if starts.len() * list.split(',').count() > MAX_VARIANTS {
            return Err(format!("this line has more than {MAX_VARIANTS} permutations"));
        }
        let longer = |start: &String| {
            Vec::from_iter(list.split(',').map(|item| format!("{start}{before}{}", item.trim())))
        };
        (starts, rest) = (starts.iter().flat_map(longer).collect(), after);
    }
    Ok(starts.into_iter().map(|start| start + rest).collect())
}

/// Double quotes keep spaces in a word, and a backslash is a path's.
fn words(line: &str) -> Vec<String> {
    let mut is_quoted = false;
    let words = line.split(|letter: char| {
        is_quoted ^= letter == '"';
        letter.is_whitespace() && !is_quoted
    });
    let words = words.filter(|word| !word.is_empty()).take_while(|word| !word.starts_with("//"));
    words.map(|word| word.replace('"', "")).collect()
}
