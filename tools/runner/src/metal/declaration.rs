//! Reads the parameters of a function and the members of a structure, as SPIRV-Cross writes them.

use std::sync::LazyLock;

use regex_lite::Regex;

/// `TYPE NAME [[ATTRIBUTES]] [LENGTH]`, in which the length may be missing.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(.*\W)(\w+) \[\[(.*?)\]\](?: \[(\d+)\])?\s*$").expect("it is a pattern")
});

pub struct Declaration<'a> {
    pub ty: &'a str,
    pub name: &'a str,
    /// Each attribute's name and argument.
    pub attributes: Vec<(&'a str, &'a str)>,
    pub length: Option<u32>,
}

impl<'a> Declaration<'a> {
    /// `None` if it has no attribute.
    pub fn read(text: &'a str) -> Option<Self> {
        let found = DECLARATION.captures(text)?;
        let part = |index| found.get(index).map(|it| it.as_str().trim());
        let attribute = |text: &'a str| match text.trim().split_once('(') {
            Some((name, rest)) => (name, rest.trim_end_matches(')')),
            None => (text.trim(), ""),
        };
        Some(Self {
            ty: part(1)?.trim_end_matches("__restrict").trim(),
            name: part(2)?,
            attributes: split(part(3)?).into_iter().map(attribute).collect(),
            length: part(4).and_then(|length| length.parse().ok()),
        })
    }

    pub fn argument(&self, attribute: &str) -> Option<&'a str> {
        self.attributes.iter().find(|it| it.0 == attribute).map(|it| it.1)
    }

    pub fn index(&self, attribute: &str) -> Option<u32> {
        self.argument(attribute)?.parse().ok()
    }
}

/// Splits a list at the commas that are in no brackets.
pub fn split(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let parts = list.split(|letter| {
        depth += i32::from("<([".contains(letter)) - i32::from(">)]".contains(letter));
        letter == ',' && depth == 0
    });
    parts.filter(|part| !part.trim().is_empty()).collect()
}

/// The result type and the parameters of the function with this name.
pub fn signature<'a>(text: &'a str, name: &str) -> Option<(&'a str, Vec<&'a str>)> {
    let (before, after) = text.rsplit_once(&format!(" {name}("))?;
    let parameters = after.lines().next()?.strip_suffix(')')?;
    Some((before.rsplit([' ', '\n']).next()?, split(parameters)))
}

/// The lines that declare a structure's members. A type that is no structure has none.
pub fn members<'a>(text: &'a str, structure: &str) -> Vec<&'a str> {
    let body = text.split_once(&format!("struct {structure}\n{{\n")).map_or("", |it| it.1);
    body.lines()
        .take_while(|line| !line.starts_with('}'))
        .filter_map(|it| it.strip_suffix(';'))
        .collect()
}
