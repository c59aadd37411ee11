//! What a host sees of a container, read from DXC's disassembly and not from bake's reflection.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};

const CLASSES: [char; 4] = ['t', 'u', 'b', 's'];
const VERTEX_MODEL: &str = "!\"vs\"";
const STRIDE_TAG: u32 = 1;

pub struct Listing {
    /// By name.
    pub bindings: BTreeMap<String, Binding>,
    /// A vertex shader's: each semantic, with its indices and its component type.
    pub inputs: Vec<String>,
    pub instructions: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    /// Such as `t3, space1`.
    pub register: String,
    pub count: i64,
    /// DXIL's number for the kind of view or sampler. A constant buffer has none.
    pub kind: Option<i64>,
    pub stride: Option<i64>,
    pub counter: bool,
}

/// The operands of each metadata node, by its name.
struct Nodes<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Nodes<'a> {
    fn new(text: &'a str) -> Self {
        let node = |line: &'a str| {
            let (name, list) = line.split_once(" = !{").filter(|_| line.starts_with('!'))?;
            // A type or a cast may have commas of its own.
            let (mut depth, mut quoted) = (0, false);
            let ends_operand = |letter| {
                quoted ^= letter == '"';
                depth += i32::from(!quoted && letter == '(') - i32::from(!quoted && letter == ')');
                letter == ',' && depth == 0 && !quoted
            };
            Some((name, list.strip_suffix('}')?.split(ends_operand).map(str::trim).collect()))
        };
        Self(text.lines().filter_map(node).collect())
    }

    fn items(&self, node: &str) -> &[&'a str] {
        self.0.get(node).map_or(&[], Vec::as_slice)
    }

    /// Follows an index at each level. A missing operand is `null`.
    fn at(&self, node: &'a str, path: &[usize]) -> &'a str {
        path.iter().fold(node, |node, &index| self.items(node).get(index).unwrap_or(&"null"))
    }

    fn number(&self, node: &'a str, index: usize) -> Option<i64> {
        self.at(node, &[index]).split_once(' ')?.1.parse().ok()
    }

    fn string(&self, node: &'a str, index: usize) -> &'a str {
        self.at(node, &[index]).trim_matches(['!', '"'])
    }

    fn binding(&self, class: char, record: &'a str) -> Option<(String, Binding)> {
        let tags = self.at(record, &[if class == 'u' { 10 } else { 8 }]);
        let mut places = (0..self.items(tags).len()).step_by(2);
        let stride = places.find(|&at| self.number(tags, at) == Some(STRIDE_TAG.into()));
        let (space, index) = (self.number(record, 3)?, self.number(record, 4)?);
        let binding = Binding {
            register: format!("{class}{index}, space{space}"),
            count: self.number(record, 5)?,
            kind: self.number(record, 6).filter(|_| class != 'b'),
            stride: stride.and_then(|at| self.number(tags, at + 1)),
            counter: class == 'u' && self.at(record, &[8]) == "i1 true",
        };
        Some((self.string(record, 2).into(), binding))
    }
}

impl Listing {
    pub fn read(text: &str) -> Result<Self> {
        let nodes = Nodes::new(text);
        let mut bindings = BTreeMap::new();
        for (class, list) in CLASSES.into_iter().zip(nodes.items(nodes.at("!dx.resources", &[0]))) {
            for record in nodes.items(list) {
                let (name, binding) = nodes.binding(class, record).context("a bad resource")?;
                let name = if name.is_empty() { binding.register.clone() } else { name };
                bindings.insert(name, binding);
            }
        }
        let input = |element: &&str| {
            let (name, indices) = (nodes.string(element, 1), nodes.items(nodes.at(element, &[4])));
            let indices = indices.join(" ").replace("i32 ", "");
            format!("{} [{indices}] of type {}", name.to_uppercase(), nodes.at(element, &[2]))
        };
        let mut inputs = Vec::new();
        if nodes.at("!dx.shaderModel", &[0, 0]) == VERTEX_MODEL {
            inputs.extend(nodes.items(nodes.at("!dx.entryPoints", &[0, 2, 0])).iter().map(input));
            inputs.sort();
        }
        // Labels and a switch's cases are indented otherwise.
        let is_instruction = |line: &&str| {
            line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with([' ', ']', ';']))
        };
        Ok(Self { bindings, inputs, instructions: text.lines().filter(is_instruction).count() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_gives_its_bindings_inputs_and_size() {
        let text = r#"; shader hash: 0
define void @main() {
  switch i32 %1, label %2 [
    i32 0, label %2
  ]
; <label>:2
  ret void
}
!dx.shaderModel = !{!0}
!dx.resources = !{!1}
!dx.entryPoints = !{!5}
!0 = !{!"vs", i32 6, i32 6}
!1 = !{null, !2, null, null}
!2 = !{!3}
!3 = !{i32 0, %"class.A<vector<float, 3> >"* undef, !"a", i32 2, i32 5, i32 -1, i32 12, i1 false, i1 true, i1 false, !4}
!4 = !{i32 1, i32 24}
!5 = !{void ()* @main, !"main", !6, !1, null}
!6 = !{!7, null, null}
!7 = !{!8}
!8 = !{i32 0, !"Normal", i8 9, i8 0, !9, i8 0, i32 1, i8 3, i32 0, i8 0, null}
!9 = !{i32 1}"#;
        let listing = Listing::read(text).unwrap();
        let register = "u5, space2".into();
        let wanted =
            Binding { register, count: -1, kind: Some(12), stride: Some(24), counter: true };
        assert_eq!(listing.bindings, [("a".into(), wanted)].into());
        assert_eq!(listing.inputs, ["NORMAL [1] of type i8 9"]);
        assert_eq!(listing.instructions, 2);
    }
}
