//! The manual's commands.

use std::fs;
use std::path::Path;

use crate::project::{Project, files_in};

fn page(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name))
        .unwrap()
        .replace("\r\n", "\n")
}

/// Each fenced block's opening words and its text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

fn words(command: &str) -> Vec<&str> {
    let words = command.split_whitespace().take_while(|it| !["#", ">", "&&", "|"].contains(it));
    words.map(|word| word.trim_matches(['"', '\''])).collect()
}

/// Sizes and times vary, and columns with them.
fn steady(text: &str) -> String {
    let words = Vec::from_iter(text.split_whitespace());
    let is_unit = |word: &&str| ["s", "ms", "B", "KiB"].contains(word);
    let kept = (0..words.len())
        .filter(|&at| !is_unit(&words[at]) && !words.get(at + 1).is_some_and(is_unit));
    Vec::from_iter(kept.map(|at| words[at])).join(" ").replace('\\', "/")
}

/// A block with a file's name is saved, and each command in a `console` block must print the lines after it.
#[test]
fn the_tutorial_works_word_for_word() {
    let (project, tutorial, mut commands) = (Project::empty(), page("docs/tutorial.md"), 0);
    for (kind, text) in blocks(&tutorial) {
        if let Some((_, file)) = kind.split_once(' ') {
            project.write(file, text);
        }
        for step in text.split("$ bake").skip(1).filter(|_| kind == "console") {
            let (command, expected) = step.split_once('\n').unwrap();
            let run = project.run(&words(command));
            let printed = steady(&(run.stderr + &run.stdout));
            for part in expected.split('…') {
                assert!(
                    printed.contains(&steady(part)),
                    "bake{command} printed:\n{printed}\nnot:\n{}",
                    steady(part)
                );
            }
            assert_eq!(run.status, i32::from(expected.contains("error")), "bake{command}");
            commands += 1;
        }
    }
    assert_eq!(commands, tutorial.matches("$ bake").count());
}

#[test]
fn every_command_in_the_manual_is_one_that_bake_takes() {
    let docs = files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs"));
    let pages =
        docs.iter().filter(|name| name.ends_with(".md")).map(|name| page(&format!("docs/{name}")));
    let (project, mut checked) = (Project::empty(), 0);
    // Every command then stops at once, and a mistake in the words is told before that.
    project.write("bake.toml", "=");
    for page in pages.chain([page("README.md")]) {
        let lines =
            blocks(&page).filter(|(kind, _)| *kind == "sh").flat_map(|(_, text)| text.lines());
        for command in lines
            .filter_map(|line| line.strip_prefix("bake "))
            // These two do not stop at the project file, and no test may reach Microsoft's server.
            .filter(|it| !it.starts_with("watch") && !it.starts_with("install"))
        {
            let run = project.run(&words(command));
            assert!(!run.stderr.contains("For more information"), "bake {command}\n{}", run.stderr);
            checked += 1;
        }
    }
    assert!(checked > 10);
}

#[test]
fn the_reference_names_every_command_and_flag() {
    let (project, reference) = (
        Project::empty(),
        ["docs/command-line.md", "docs/archives.md", "docs/remote.md", "docs/comparing.md"]
            .map(page)
            .concat(),
    );
    let help = project.run(&["--help"]).stdout;
    let listed =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    for command in
        listed.filter_map(|line| line.split_whitespace().next()).filter(|&it| it != "help")
    {
        assert!(reference.contains(&format!("`bake {command}")), "{command}");
        let help = project.run(&[command, "--help"]).stdout;
        let flags =
            help.split([' ', '\n', '[']).filter(|word| word.starts_with("--") && *word != "--help");
        flags.for_each(|flag| assert!(reference.contains(flag), "bake {command} {flag}"));
    }
}
