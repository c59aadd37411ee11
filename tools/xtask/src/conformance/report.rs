//! Each test's verdicts, and the list and tables that are printed of them.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::project::Column;
use super::suite::Test;

const WORDS: [&str; 4] = ["right", "wrong", "refused", "not run"];
const LONGEST_REASON: usize = 400;

#[derive(PartialEq)]
pub enum Verdict {
    Right,
    /// Other numbers, a resource in another place, or a message from the validation layer.
    Wrong(String),
    /// bake wrote no file.
    Refused(String),
    /// The runner, dxil-spirv or the driver gave no result.
    NotRun(String),
}

impl Verdict {
    pub fn is_right(&self) -> bool {
        *self == Self::Right
    }

    fn word_and_reason(&self) -> (&'static str, &str) {
        match self {
            Self::Right => (WORDS[0], ""),
            Self::Wrong(reason) => (WORDS[1], reason),
            Self::Refused(reason) => (WORDS[2], reason),
            Self::NotRun(reason) => (WORDS[3], reason),
        }
    }
}

pub struct Row<'a> {
    pub name: &'a str,
    pub verdicts: BTreeMap<Column, Verdict>,
    is_vulkan_only: bool,
    is_expected_to_fail: bool,
}

impl<'a> Row<'a> {
    pub fn new(test: &'a Test) -> Self {
        let &Test { is_vulkan_only, is_expected_to_fail, .. } = test;
        Self { name: &test.name, verdicts: BTreeMap::new(), is_vulkan_only, is_expected_to_fail }
    }

    fn passes_with_dxc(&self) -> bool {
        self.verdicts.get(&Column::Dxc).is_some_and(Verdict::is_right)
    }

    /// Whether a bake is wrong, and neither DXC nor the device is known to be the cause.
    pub fn is_fault(&self) -> bool {
        let is_excused = |verdict: &Verdict| match self.verdicts.get(&Column::Dxc) {
            Some(Verdict::Right) => false,
            // DXIL says nothing of a test for Vulkan, unless both give the same wrong numbers.
            Some(baseline @ Verdict::Wrong(_)) if !self.is_vulkan_only || baseline == verdict => {
                true
            }
            _ => self.is_expected_to_fail,
        };
        let mut ours = self.verdicts.iter().filter(|&(&column, _)| column != Column::Dxc);
        ours.any(|(_, verdict)| matches!(verdict, Verdict::Wrong(_)) && !is_excused(verdict))
    }
}

pub fn text(left_out: &[(String, String)], rows: &[Row], columns: &[Column]) -> String {
    let mut text = String::new();
    for (name, reason) in left_out {
        let _ = writeln!(text, "{name} is left out: {reason}");
    }
    let mut listed =
        Vec::from_iter(rows.iter().filter(|it| !it.verdicts.values().all(Verdict::is_right)));
    // The tests that matter most come last, beside the tables.
    listed.sort_by_key(|row| (row.passes_with_dxc(), row.is_fault()));
    for row in listed {
        let notes = [
            (row.is_vulkan_only, " (for Vulkan only)"),
            (row.is_expected_to_fail, " (the suite expects it to fail)"),
        ];
        let notes = String::from_iter(notes.into_iter().filter(|it| it.0).map(|it| it.1));
        let _ = writeln!(text, "{}{notes}", row.name);
        let verdicts = Vec::from_iter(row.verdicts.iter().filter(|(_, it)| !it.is_right()));
        for alike in verdicts.chunk_by(|a, b| a.1 == b.1) {
            let names =
                Vec::from_iter(alike.iter().map(|(column, _)| column.to_string())).join(", ");
            let (word, reason) = alike[0].1.word_and_reason();
            let reason = Vec::from_iter(reason.split_whitespace()).join(" ");
            let _ = writeln!(text, "    {names}: {word}: {reason:.LONGEST_REASON$}");
        }
    }
    text += &table("compute tests", &Vec::from_iter(rows), columns);
    if columns.contains(&Column::Dxc) {
        let passed = Vec::from_iter(rows.iter().filter(|row| row.passes_with_dxc()));
        text += &table("that DXC's DXIL passes", &passed, columns);
    }
    text
}

fn table(title: &str, rows: &[&Row], columns: &[Column]) -> String {
    let heads = String::from_iter(WORDS.map(|word| format!("{word:>9}")));
    let mut text = format!("\n{:28}{heads}\n", format!("{} {title}", rows.len()));
    for column in columns {
        let words = Vec::from_iter(rows.iter().map(|row| row.verdicts[column].word_and_reason().0));
        let count = |word| format!("{:9}", words.iter().filter(|&&it| it == word).count());
        let _ = writeln!(text, "  {column:26}{}", String::from_iter(WORDS.map(count)));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_wrong_baseline_or_the_suite_excuses_a_wrong_bake() {
        let wrong = || Verdict::Wrong(String::new());
        for (baseline, is_vulkan_only, is_expected_to_fail, is_fault) in [
            (Verdict::Right, false, true, true),
            (wrong(), false, false, false),
            (wrong(), true, false, false),
            (Verdict::Wrong("other".into()), true, false, true),
            (Verdict::NotRun(String::new()), false, false, true),
            (Verdict::Refused(String::new()), false, true, false),
        ] {
            let verdicts = [(Column::Dxc, baseline), (Column::Bindless, wrong())].into();
            let row = Row { name: "", verdicts, is_vulkan_only, is_expected_to_fail };
            assert_eq!(row.is_fault(), is_fault);
        }
    }
}
