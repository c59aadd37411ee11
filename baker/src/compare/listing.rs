//! Prints a comparison, for people or as JSON.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use bake_interface::Target;
use serde_json::{Value, json};

use super::findings::{Findings, PairRow, Unpaired};
use super::rules::{Difference, Fix, Kind};
use crate::report::{Reporter, aligned, first_few};

/// How many lines a list has, and how many files a difference names, without `--all`.
const MOST_LINES: usize = 8;
const MOST_FILES: usize = 3;

type Group<'a> = (&'a (Difference, Target), &'a Vec<usize>);

pub fn print(
    findings: &Findings,
    verdict: &Result<String, String>,
    all: bool,
    reporter: &Reporter,
) {
    let line = |kind: &str, fields: &[Value]| {
        let mut line = serde_json::Map::from_iter([("type".into(), kind.into())]);
        line.extend(
            fields
                .iter()
                .filter_map(Value::as_object)
                .flatten()
                .map(|(key, value)| (key.clone(), value.clone())),
        );
        reporter.result("", line.into());
    };
    for ((difference, target), pairs) in &findings.differences {
        let old = Vec::from_iter(pairs.iter().map(|&at| &findings.pairs[at].old));
        line("difference", &[json!(difference), json!({ "target": target, "old": old })]);
    }
    findings.pairs.iter().for_each(|pair| line("pair", &[json!(pair)]));
    for (side, list) in [("old", &findings.old_only), ("new", &findings.new_only)] {
        list.iter().for_each(|it| line("unpaired", &[json!(it), json!({ "side": side })]));
    }
    let (Ok(words) | Err(words)) = verdict;
    let summary = json!({
        "type": "comparison",
        "passed": verdict.is_ok(),
        "message": words,
        "targets": findings.totals,
        "old_only": findings.old_only.len(),
        "new_only": findings.new_only.len(),
        "errors": findings.errors,
    });
    let text = Listing { findings, all }.text();
    reporter.result(&format!("{text}{words}\n"), summary);
}

struct Listing<'a> {
    findings: &'a Findings,
    all: bool,
}

impl Listing<'_> {
    /// What matters most is last, where a terminal still shows it.
    fn text(&self) -> String {
        let Findings { pairs, old_only, new_only, .. } = self.findings;
        let unpaired = |it: &Unpaired| {
            vec![it.name.clone(), it.target.to_string(), it.reason.clone().unwrap_or_default()]
        };
        let loose = pairs.iter().filter(|pair| pair.loose);
        let loose = loose.map(|pair| vec![pair.old.clone(), pair.new.clone()]);
        let sections = [
            self.differences(false),
            self.pairs(),
            self.table("Outputs with no old file", new_only.iter().map(unpaired).collect()),
            self.table("Paired by a near name, so check them", loose.collect()),
            self.table(
                "Old shaders with no partner; `--pattern` says what the files are called",
                old_only.iter().map(unpaired).collect(),
            ),
            self.differences(true),
            self.totals(),
        ];
        sections.concat()
    }

    fn shown(&self, count: usize, most: usize) -> usize {
        if self.all { count } else { count.min(most) }
    }

    fn more(&self, count: usize) -> String {
        match count - self.shown(count, MOST_LINES) {
            0 => "\n".into(),
            more => format!("  and {more} more, which `--all` lists\n\n"),
        }
    }

    fn table(&self, heading: &str, rows: Vec<Vec<String>>) -> String {
        let shown = aligned(&rows[..self.shown(rows.len(), MOST_LINES)]);
        if rows.is_empty() {
            shown
        } else {
            format!("{heading}:\n{shown}{}", self.more(rows.len()))
        }
    }

    /// Under one heading for each kind of difference and its fix.
    fn differences(&self, breaks: bool) -> String {
        let heading =
            |((difference, target), _): &Group| (*target, difference.kind, difference.fix.clone());
        let mut groups = Vec::from_iter(self.findings.differences.iter());
        groups.retain(|((difference, _), _)| difference.breaks == breaks);
        groups.sort_by_cached_key(|group| (heading(group), Reverse(group.1.len())));
        groups.chunk_by(|a, b| heading(a) == heading(b)).map(|it| self.section(it)).collect()
    }

    fn section(&self, groups: &[Group]) -> String {
        let (Difference { breaks, kind, fix, .. }, target) = groups[0].0;
        let count = BTreeSet::from_iter(groups.iter().flat_map(|group| group.1)).len();
        let is_of_device = *breaks && matches!(kind, Kind::Version | Kind::Feature);
        let allowance = is_of_device.then(|| "give `--host-has` for what the host has".into());
        let advice = [fix.as_ref().map(Fix::to_string), allowance].into_iter();
        let mut text = format!(
            "{}: {target} {}, in {count} pair{}{}\n",
            if *breaks { "Breaks a host" } else { "Harmless" },
            json!(kind).as_str().unwrap_or_default().replace('_', " "),
            if count == 1 { "" } else { "s" },
            String::from_iter(advice.flatten().map(|it| format!("; {it}"))),
        );
        for ((difference, _), pairs) in &groups[..self.shown(groups.len(), MOST_LINES)] {
            let files = Vec::from_iter(pairs.iter().map(|&at| &*self.findings.pairs[at].old));
            let files = first_few(&files, self.shown(files.len(), MOST_FILES));
            text += &aligned(&[vec![format!("{} ({files})", difference.message)]]);
        }
        text + &self.more(groups.len())
    }

    /// Those that break a host come first, and then those that grew most.
    fn pairs(&self) -> String {
        let mut pairs =
            Vec::from_iter(self.findings.pairs.iter().filter(|it| self.all || !it.identical));
        let growth = |it: &PairRow| it.instructions[1] as i64 - it.instructions[0] as i64;
        pairs.sort_by_key(|pair| Reverse((pair.breaks, growth(pair))));
        let row = |pair: &PairRow| {
            let state = match (pair.breaks, pair.identical) {
                (true, _) => "breaks",
                (_, true) => "identical",
                _ => "changed",
            };
            let (bytes, instructions) = (change(pair.bytes), change(pair.instructions));
            let sizes = [format!("{bytes} bytes"), format!("{instructions} instructions")];
            [[pair.old.clone(), pair.new.clone()], [pair.target.to_string(), state.into()], sizes]
                .concat()
        };
        self.table("Pairs", pairs.into_iter().map(row).collect())
    }

    fn totals(&self) -> String {
        let heads =
            ["target", "pairs", "identical", "changed", "breaking", "bytes", "instructions"];
        let mut rows = vec![heads.map(String::from).to_vec()];
        for (target, it) in &self.findings.totals {
            let counts = [it.pairs, it.identical, it.changed, it.breaking].map(|it| it.to_string());
            rows.push(
                [&[target.to_string()][..], &counts, &[it.bytes, it.instructions].map(change)]
                    .concat(),
            );
        }
        if rows.len() == 1 { String::new() } else { aligned(&rows) + "\n" }
    }
}

fn change([old, new]: [usize; 2]) -> String {
    format!("{old} -> {new}")
}
