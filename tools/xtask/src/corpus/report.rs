//! The table of counts, and the reasons behind it.

use std::collections::BTreeMap;

use bake_interface::Target;
use regex_lite::Regex;

const NAMES_SHOWN: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// Written, and accepted by the target's judge.
    Valid,
    /// Not written, with a message that names what the target or bake lacks.
    Refused,
    /// Not written, for any other reason.
    Failed,
    /// Written, and rejected by the judge.
    Invalid,
}

const FATES: [(Fate, &str); 4] = [
    (Fate::Valid, "valid"),
    (Fate::Refused, "refused"),
    (Fate::Failed, "failed"),
    (Fate::Invalid, "invalid"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Common,
    Other,
    /// Nothing was written, and the file's name gives no stage.
    Unknown,
}

impl Group {
    fn label(self) -> &'static str {
        match self {
            Self::Common => "vertex, fragment, compute",
            Self::Other => "other stages",
            Self::Unknown => "stage unknown",
        }
    }
}

/// What became of one entry point on one target.
pub struct Row {
    pub name: String,
    pub target: Target,
    pub group: Group,
    pub fate: Fate,
    pub reason: String,
}

pub fn text(rows: &[Row], verbose: bool) -> String {
    [reasons(rows, verbose), table(rows)].concat().join("\n") + "\n"
}

/// For rows that vkd3d has judged.
pub fn vkd3d_text(rows: &[Row], verbose: bool) -> String {
    let having = |fate| rows.iter().filter(move |row| row.fate == fate);
    let (read, unread) = (having(Fate::Valid).count(), having(Fate::Invalid).count());
    let mut lines = section("not read by vkd3d:".into(), having(Fate::Invalid), verbose);
    lines.push(format!("vkd3d reads {read} of {} containers", read + unread));
    lines.join("\n") + "\n"
}

fn table(rows: &[Row]) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        groups.entry((row.target, row.group)).or_default().push(row.fate);
    }
    let heading = FATES.map(|(_, label)| format!("{label:>9}")).concat();
    let mut lines = vec![format!("{:8}{:26}{:>7}{heading}", "target", "stages", "total")];
    for ((target, group), fates) in groups {
        let count = |fate| fates.iter().filter(|&&each| each == fate).count();
        let counts = FATES.map(|(fate, _)| format!("{:9}", count(fate))).concat();
        lines.push(format!("{target:8}{:26}{:7}{counts}", group.label(), fates.len()));
    }
    lines
}

fn reasons(rows: &[Row], verbose: bool) -> Vec<String> {
    let mut lines = Vec::new();
    for (fate, label) in &FATES[1..] {
        for target in Target::ALL {
            let rows = rows.iter().filter(|row| row.fate == *fate && row.target == *target);
            lines.extend(section(format!("{label} on {target}:"), rows, verbose));
        }
    }
    lines
}

/// The reasons of these rows, the commonest first. With no rows, there is no heading either.
fn section<'a>(heading: String, rows: impl Iterator<Item = &'a Row>, verbose: bool) -> Vec<String> {
    // Reasons that differ only in ids and line numbers are one reason.
    let number = Regex::new(r"\b\d+\b").expect("a valid expression");
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        kinds.entry(number.replace_all(headline(row), "")).or_default().push(row);
    }
    if kinds.is_empty() {
        return Vec::new();
    }
    let mut kinds: Vec<_> = kinds.into_values().collect();
    kinds.sort_by_key(|rows| std::cmp::Reverse(rows.len()));

    let names_shown = if verbose { usize::MAX } else { NAMES_SHOWN };
    let mut lines = vec![heading];
    for rows in kinds {
        let names: Vec<_> = rows.iter().take(names_shown).map(|row| &*row.name).collect();
        let more = if names.len() < rows.len() { ", …" } else { "" };
        lines.push(format!("{:5}  {}", rows.len(), headline(rows[0])));
        lines.push(format!("         {}{more}", names.join(", ")));
    }
    lines.push(String::new());
    lines
}

fn headline(row: &Row) -> &str {
    row.reason.lines().next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_counted_and_like_reasons_are_merged() {
        let row = |name: &str, fate, reason: &str| Row {
            name: name.into(),
            target: Target::Dxil,
            group: Group::Common,
            fate,
            reason: reason.into(),
        };
        let rows = [
            row("a", Fate::Valid, ""),
            row("b", Fate::Invalid, "line 3: bad"),
            row("c", Fate::Invalid, "line 40: bad\nmore"),
        ];
        let expected = "\
invalid on dxil:
    2  line 3: bad
         b, c

target  stages                      total    valid  refused   failed  invalid
dxil    vertex, fragment, compute       3        1        0        0        2
";
        assert_eq!(text(&rows, false), expected);
    }
}
