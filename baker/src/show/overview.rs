//! The table of entry points, the axes that change nothing, what wrote HLSL's DXIL, and the slowest jobs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bake_interface::{Target, Writer, WrittenBy};
use bytesize::ByteSize;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::json;

use super::Output;
use crate::costs::changes_nothing;
use crate::report::{Reporter, aligned, label};

const SLOWEST: usize = 5;

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    entry: &'a str,
    axes: IndexMap<&'a str, IndexSet<&'a str>>,
    variants: usize,
    /// How many variants differ in their code, on any target.
    distinct: usize,
    /// The size of the distinct code.
    bytes: BTreeMap<Target, u64>,
    idle_axes: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    written_by: Vec<Written<'a>>,
}

/// The variants of an entry point whose DXIL has one writer, for one reason.
#[derive(Serialize)]
struct Written<'a> {
    #[serde(flatten)]
    by: &'a WrittenBy,
    variants: Vec<IndexMap<&'a str, &'a str>>,
}

#[derive(Serialize)]
struct SlowJob<'a> {
    name: &'a str,
    entry: &'a str,
    variant: IndexMap<&'a str, &'a str>,
    seconds: f64,
}

/// Is given a shader's name, an entry point and a number of variants, and says whether those are all.
pub type IsWhole<'a> = &'a dyn Fn(&str, &str, usize) -> bool;

pub fn print(outputs: &[Output], is_whole: IsWhole, reporter: &Reporter) {
    let mut entries = IndexMap::<_, Vec<&Output>>::new();
    for output in outputs {
        entries.entry((output.name, output.entry)).or_default().push(output);
    }
    let mut rows: Vec<_> = entries.values().map(|outputs| row(outputs)).collect();
    // The variants that are missing may be the ones that an axis changes.
    for row in rows.iter_mut().filter(|row| !is_whole(row.name, row.entry, row.variants)) {
        row.idle_axes.clear();
    }
    let (bytes, slowest) = (sizes(outputs.iter()), slowest(outputs));
    let distinct = HashSet::<_>::from_iter(outputs.iter().map(|output| output.hashes[0])).len();

    let mut text = table(&rows, &bytes);
    text += &format!("\n{} outputs, {distinct} distinct\n", outputs.len());
    let mut by_shader = IndexMap::<_, Vec<&Row>>::new();
    rows.iter().for_each(|row| by_shader.entry(row.name).or_default().push(row));
    for (name, rows) in by_shader {
        for axis in IndexSet::<_>::from_iter(rows.iter().flat_map(|row| &row.idle_axes)) {
            let idle = rows.iter().filter(|row| row.idle_axes.contains(axis));
            // `--target` may have left out the one target on which the axis matters.
            let targets = BTreeSet::from_iter(idle.clone().flat_map(|row| row.bytes.keys()));
            let targets = Vec::from_iter(targets.iter().map(|target| target.name())).join(", ");
            let idle = Vec::from_iter(idle.map(|row| row.entry));
            text += &format!("{axis} changes nothing in {name}");
            text += &match idle.len() == rows.len() {
                true => format!(" on {targets}; drop that axis unless another target needs it\n"),
                false => format!(":{} on {targets}\n", idle.join(", ")),
            };
        }
    }
    text += &writers(&rows);
    if !slowest.is_empty() {
        let cells = |job: &SlowJob| {
            vec![format!("{:.0} ms", job.seconds * 1e3), label(job.name, job.entry, &job.variant)]
        };
        text += &format!("\nslowest jobs\n{}", aligned(&Vec::from_iter(slowest.iter().map(cells))));
    }
    let fields = json!({
        "type": "overview", "entries": rows, "outputs": outputs.len(), "distinct": distinct,
        "bytes": bytes, "slowest": slowest,
    });
    reporter.result(&text, fields);
}

fn table(rows: &[Row], totals: &BTreeMap<Target, u64>) -> String {
    let line = |first: [String; 3], bytes: &BTreeMap<Target, u64>, axes: String| {
        let size =
            |target| bytes.get(target).map_or("-".into(), |&size| ByteSize(size).to_string());
        Vec::from_iter(first.into_iter().chain(totals.keys().map(size)).chain([axes]))
    };
    let targets = totals.keys().map(|target| target.name());
    let heading =
        ["entry point", "variants", "distinct"].into_iter().chain(targets).chain(["axes"]);
    let mut lines = vec![Vec::from_iter(heading.map(String::from))];
    for Row { name, entry, axes, variants, distinct, bytes, .. } in rows {
        let axes = axes.iter().map(|(axis, values)| {
            format!("{axis}={}", Vec::from_iter(values.iter().copied()).join("|"))
        });
        let first = [format!("{name}:{entry}"), variants.to_string(), distinct.to_string()];
        lines.push(line(first, bytes, Vec::from_iter(axes).join(" ")));
    }
    let sum = |count: fn(&Row) -> usize| rows.iter().map(count).sum::<usize>().to_string();
    let first = ["all".into(), sum(|row| row.variants), sum(|row| row.distinct)];
    lines.push(line(first, totals, String::new()));
    aligned(&lines)
}

fn writers(rows: &[Row]) -> String {
    let mut lines = Vec::new();
    for row in rows {
        for Written { by, variants } in &row.written_by {
            let which = match (&variants[..], row.written_by.len()) {
                ([first, others @ ..], 2..) if !others.is_empty() => {
                    format!("{} and {} more", label(row.name, row.entry, first), others.len())
                }
                ([only], 2..) => label(row.name, row.entry, only),
                _ => format!("{}:{}", row.name, row.entry),
            };
            let writer = if by.writer == Writer::Dxc { "DXC" } else { "bake" };
            lines.push(vec![which, format!("{writer}, since {}", by.reason)]);
        }
    }
    if lines.is_empty() { String::new() } else { format!("\nDXIL written by\n{}", aligned(&lines)) }
}

fn row<'a>(outputs: &[&'a Output<'a>]) -> Row<'a> {
    let mut written_by = Vec::<Written>::new();
    for (output, by) in outputs.iter().filter_map(|it| Some((it, it.written_by.as_ref()?))) {
        let variant = output.variant.iter().copied().collect();
        match written_by.iter_mut().find(|known| known.by == by) {
            Some(known) => known.variants.push(variant),
            None => written_by.push(Written { by, variants: vec![variant] }),
        }
    }
    let mut axes = IndexMap::<_, IndexSet<_>>::new();
    let mut codes = HashMap::<_, BTreeSet<_>>::new();
    for output in outputs {
        for &(axis, value) in &output.variant {
            axes.entry(axis).or_default().insert(value);
        }
        codes.entry(&output.variant).or_default().insert(output.hashes[0]);
    }
    Row {
        name: outputs[0].name,
        entry: outputs[0].entry,
        variants: codes.len(),
        distinct: HashSet::<_>::from_iter(codes.values()).len(),
        bytes: sizes(outputs.iter().copied()),
        idle_axes: axes
            .keys()
            .copied()
            .filter(|axis| is_idle(axis, &axes[axis], outputs))
            .collect(),
        axes,
        written_by,
    }
}

/// Outputs do not say which value is the axis's first, so each must have a partner at every value.
fn is_idle(axis: &str, values: &IndexSet<&str>, outputs: &[&Output]) -> bool {
    let is_first = |output: &Output| output.variant.contains(&(axis, values[0]));
    outputs.iter().filter(|output| is_first(output)).count() * values.len() == outputs.len()
        && changes_nothing(outputs.iter().map(|output| {
            let others = Vec::from_iter(output.variant.iter().filter(|(name, _)| *name != axis));
            ((output.target, others), is_first(output), output.hashes)
        }))
}

fn sizes<'o, 'a: 'o>(outputs: impl Iterator<Item = &'o Output<'a>>) -> BTreeMap<Target, u64> {
    let (mut sizes, mut seen) = (BTreeMap::new(), HashSet::new());
    for output in outputs.filter(|output| seen.insert(output.hashes[0])) {
        *sizes.entry(output.target).or_default() += output.size as u64;
    }
    sizes
}

/// Variants that share their code shared their job, and are listed once.
fn slowest<'a>(outputs: &[Output<'a>]) -> Vec<SlowJob<'a>> {
    let mut timed =
        Vec::from_iter(outputs.iter().filter_map(|output| Some((output.time?, output))));
    timed.sort_by_key(|&(time, _)| std::cmp::Reverse(time));
    timed.dedup_by_key(|(time, _)| *time);
    let job = |&(time, output): &(std::time::Duration, &Output<'a>)| SlowJob {
        name: output.name,
        entry: output.entry,
        variant: output.variant.iter().copied().collect(),
        seconds: time.as_secs_f64(),
    };
    timed.iter().take(SLOWEST).map(job).collect()
}
