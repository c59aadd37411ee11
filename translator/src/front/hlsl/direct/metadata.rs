//! Reads the structure types and the metadata of a disassembled module.
//!
//! ```text
//! %Camera = type { [2 x float], %struct.Light }
//! !dx.resources = !{!4}
//! !4 = !{i32 0, %Camera* undef, !"Camera", null}
//! ```

use std::collections::HashMap;

/// The operands of each structure and node, by its name with the `%` or `!`.
pub struct Module<'a>(HashMap<&'a str, Vec<&'a str>>);

/// An operand. One that is missing reads as `null`.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    module: &'a Module<'a>,
    text: &'a str,
}

impl<'a> Module<'a> {
    pub fn read(disassembly: &'a str) -> Self {
        let definition = |line: &'a str| {
            let (name, list) = match line.as_bytes().first()? {
                b'%' => line.split_once(" = type ")?,
                b'!' => line.split_once(" = !")?,
                _ => return None,
            };
            Some((name, operands(list.get(list.find('{')? + 1..list.rfind('}')?)?)))
        };
        Self(disassembly.lines().filter_map(definition).collect())
    }

    pub fn named(&'a self, name: &str) -> Node<'a> {
        let text = self.0.get_key_value(&*format!("!{name}")).map_or("null", |(text, _)| text);
        Node { module: self, text }
    }

    /// Every node and structure, in no order.
    pub fn nodes(&'a self) -> impl Iterator<Item = Node<'a>> {
        self.0.keys().map(|text| Node { module: self, text })
    }

    pub fn fields(&self, structure: &str) -> Option<&[&'a str]> {
        self.0.get(structure).map(Vec::as_slice)
    }
}

impl<'a> Node<'a> {
    pub fn items(self) -> impl Iterator<Item = Self> {
        let operands = self.module.0.get(self.text).into_iter().flatten();
        operands.map(move |text| Self { text, ..self })
    }

    pub fn at(self, index: usize) -> Self {
        self.items().nth(index).unwrap_or(Self { text: "null", ..self })
    }

    /// The value after `tag`, in a list of tags and values.
    pub fn tagged(self, tag: u32) -> Option<Self> {
        let index = self.items().step_by(2).position(|item| item.number() == Some(tag))?;
        Some(self.at(2 * index + 1))
    }

    /// -1 is `u32::MAX`.
    pub fn number(self) -> Option<u32> {
        Some(self.text.split_once(' ')?.1.parse::<i64>().ok()? as u32)
    }

    pub fn is_true(self) -> bool {
        self.text == "i1 true"
    }

    pub fn string(self) -> Option<&'a str> {
        self.text.strip_prefix("!\"")?.strip_suffix('"')
    }

    /// The type of a value such as `%Camera undef`, or what `%Camera* @global` points at.
    pub fn value_type(self) -> Option<&'a str> {
        let ty = self.text.strip_suffix(" undef").or_else(|| {
            let cast = self.text.split_once(" bitcast ");
            Some(cast.or(self.text.split_once(" @"))?.0)
        })?;
        Some(ty.trim_end_matches('*'))
    }
}

/// The length and the element of `[4 x T]` if `open` is `[`, or of `<4 x T>` if it is `<`.
pub fn sequence(ty: &str, open: char) -> Option<(u32, &str)> {
    let (length, rest) = ty.strip_prefix(open)?.split_once(" x ")?;
    Some((length.parse().ok()?, rest.strip_suffix([']', '>'])?))
}

/// Splits at the commas outside quotes and brackets. A string escapes its quotes as `\22`.
fn operands(list: &str) -> Vec<&str> {
    let (mut depth, mut quoted) = (0, false);
    let is_separator = |letter| {
        match letter {
            '"' => quoted = !quoted,
            '(' | '[' | '{' if !quoted => depth += 1,
            ')' | ']' | '}' if !quoted => depth -= 1,
            _ => {}
        }
        letter == ',' && depth == 0 && !quoted
    };
    list.split(is_separator).map(str::trim).filter(|operand| !operand.is_empty()).collect()
}
