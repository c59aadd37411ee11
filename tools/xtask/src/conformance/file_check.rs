//! As much of LLVM's FileCheck as the tests use to state their results.

use anyhow::{Context, Result, bail, ensure};
use regex_lite::{Regex, escape};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Later,
    NextLine,
    SameLine,
    /// It matches after the last ordered check, wherever its neighbours do.
    Unordered,
    Absent,
}

pub struct Check {
    kind: Kind,
    text: String,
    pattern: Regex,
}

/// The checks that a command such as `| FileCheck %s --check-prefix=X` finds in a test.
pub fn read(test: &str, command: &[String]) -> Result<Vec<Check>> {
    if !command.iter().any(|word| word == "FileCheck") {
        return Ok(Vec::new());
    }
    let (command, option) = (command.join(" "), Regex::new(r"-check-prefix(?:es)?[= ](\S+)")?);
    let prefixes = Vec::from_iter(option.captures_iter(&command).map(|it| it[1].replace(',', "|")));
    let prefixes = if prefixes.is_empty() { "CHECK".into() } else { prefixes.join("|") };
    let directive = Regex::new(&format!(r"(?m)(?:^|[^\w-])(?:{prefixes})(-[A-Z0-9-]+)?:(.*)"))?;
    let check = |line: regex_lite::Captures| {
        let kind = match line.get(1).map_or("", |it| it.as_str()) {
            "" | "-LABEL" => Kind::Later,
            "-NEXT" => Kind::NextLine,
            "-SAME" => Kind::SameLine,
            "-DAG" => Kind::Unordered,
            "-NOT" => Kind::Absent,
            other => bail!("it uses CHECK{other}"),
        };
        let text = line[2].trim().to_string();
        Ok(Check { kind, pattern: pattern(&text)?, text })
    };
    directive.captures_iter(test).map(check).collect()
}

/// Text in double braces is a regex, and any run of spaces matches any other.
fn pattern(text: &str) -> Result<Regex> {
    let (spaces, mut pattern, mut rest) = (Regex::new(r"[ \t]+")?, String::from("(?m)"), text);
    let literal = |text: &str| spaces.replace_all(&escape(text), " +").into_owned();
    while let Some((before, after)) = rest.split_once("{{") {
        let (inner, after) = after.split_once("}}").context("a check has no `}}`")?;
        pattern += &format!("{}(?:{inner})", literal(before));
        rest = after;
    }
    Ok(Regex::new(&(pattern + &literal(rest)))?)
}

pub fn check(checks: &[Check], output: &str) -> Result<()> {
    let (mut start, mut reached, mut absent) = (0, 0, Vec::new());
    let forbid = |absent: &mut Vec<&Check>, skipped: &str| {
        let present = absent.drain(..).find(|check| check.pattern.is_match(skipped));
        present.map_or(Ok(()), |check| bail!("the output has `{}`", check.text))
    };
    for check in checks {
        if check.kind != Kind::Unordered {
            start = reached;
        }
        if check.kind == Kind::Absent {
            absent.push(check);
            continue;
        }
        let context = || {
            let words = output[start..].split_whitespace().take(24);
            format!("`{}` is not at `{}`", check.text, Vec::from_iter(words).join(" "))
        };
        let found = check.pattern.find_at(output, start).with_context(context)?;
        let skipped = &output[start..found.start()];
        let lines = skipped.matches('\n').count();
        let is_near = match check.kind {
            Kind::NextLine => lines == 1,
            Kind::SameLine => lines == 0,
            _ => true,
        };
        ensure!(is_near, context());
        forbid(&mut absent, skipped)?;
        reached = reached.max(found.end());
    }
    forbid(&mut absent, &output[reached..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_hold_only_in_their_place() {
        let output = "Name:   Out\nFormat: Int32\nData: [ 1, 2, 30 ]\n";
        for (lines, holds) in [
            ("# CHECK: Name: Out\n# CHECK: Data: [ 1, 2, 30 ]", true),
            ("# CHECK: Data: [ 1, 2, 3 ]", false),
            ("# CHECK: 2,\n# CHECK: 1,", false),
            ("# CHECK-DAG: 2,\n# CHECK-DAG: 1,\n# CHECK-SAME: 30", true),
            ("# CHECK: Out\n# CHECK-NEXT: Format", true),
            ("# CHECK: Out\n# CHECK-NEXT: Data", false),
            ("# CHECK: 1,\n# CHECK-NOT: 2,\n# CHECK: ]", false),
            ("# CHECK: 2,\n# CHECK-NOT: 1,\n# OTHER-CHECK: 7", true),
            ("# CHECK: 2, {{3[0-4]}} ]", true),
        ] {
            let checks = read(lines, &["FileCheck".into()]).unwrap();
            assert_eq!(check(&checks, output).is_ok(), holds, "{lines}");
        }
    }
}
