//! The report as one file of HTML, whose policy lets it run its own script and fetch nothing.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

const TEMPLATE: &str = include_str!("page.html");
const STYLES: [&str; 2] = [include_str!("frame.css"), include_str!("figures.css")];
/// Each comes after those that it imports.
const MODULES: [&str; 7] = [
    include_str!("text.js"),
    include_str!("sums.js"),
    include_str!("table.js"),
    include_str!("charts.js"),
    include_str!("views.js"),
    include_str!("summary.js"),
    include_str!("main.js"),
];

pub fn render(json: &str) -> String {
    // A browser hashes lines as ending in LF alone, however they were checked out.
    let script = Vec::from_iter(MODULES.into_iter().flat_map(without_imports)).join("\n");
    let style = Vec::from_iter(STYLES.into_iter().flat_map(str::lines)).join("\n");
    let hash = |text| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; script-src {}; style-src {}; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'",
        hash(&script),
        hash(&style),
    );
    // Only `<` can end a script's text, and JSON has it only in strings.
    let data = json.replace('<', "\\u003c");
    // The data goes in last, so nothing in it is taken for a placeholder.
    let parts =
        [("POLICY", policy), ("/* STYLE */", style), ("/* SCRIPT */", script), ("\"DATA\"", data)];
    let template = TEMPLATE.replace("\r\n", "\n");
    parts
        .into_iter()
        .fold(template, |page, (placeholder, text)| page.replacen(placeholder, &text, 1))
}

/// The modules become one, which has all that they import.
fn without_imports(module: &str) -> impl Iterator<Item = &str> {
    let mut goes_on = false;
    module.lines().filter(move |line| {
        let is_import = goes_on || line.starts_with("import ");
        goes_on = is_import && !line.ends_with(';');
        !is_import
    })
}
