//! Keeps secrets out of `bake.toml`, and out of the messages about it, which end up in logs.

use bake_translator::keys::Kind;
use toml::de::DeTable;

use super::mistake::{Mistake, Result};
use super::{PROJECT, is_server};

/// A key or a header with one of these in its name would put a secret under version control.
const SECRET_WORDS: [&str; 8] =
    ["bearer", "token", "authorization", "password", "secret", "cookie", "api-key", "apikey"];

fn names_secret(text: &str) -> bool {
    let plain = text.to_lowercase().replace('_', "-");
    SECRET_WORDS.iter().any(|word| plain.contains(word))
}

/// Whether `text` has `USER:PASSWORD@` or `?NAME=VALUE`, as an address may and no folder should.
pub fn has_login(text: &str) -> bool {
    let has = |part: &str, [first, second]: [char; 2]| {
        part.split_once(first).is_some_and(|(_, rest)| rest.contains(second))
    };
    text.split(['/', '\\']).any(|part| has(part, [':', '@']) || has(part, ['?', '=']))
}

pub(super) fn refuse(document: &DeTable) -> Result<()> {
    let Some(remote) = document.get("remote").and_then(|it| it.get_ref().as_table()) else {
        return Ok(());
    };
    let headers = remote.get("headers").and_then(|it| it.get_ref().as_table());
    for (key, value) in remote.iter().chain(headers.into_iter().flatten()) {
        let (name, text) = (key.get_ref(), value.get_ref().as_str().unwrap_or_default());
        let is_address = ["cache", "execute"].contains(&&**name) && is_server(text);
        if names_secret(name) || is_address && text.contains('@') {
            // A whole header may have been written as the key.
            let name = name.split([':', '=', ' ']).next().unwrap_or_default();
            let message =
                format!("`{name}` under [remote] is for a secret, which this file may not hold");
            return Err(Mistake::new(&key.span(), message).with_help(
                "remove it, and set BAKE_REMOTE_TOKEN, BAKE_REMOTE_TOKEN_FILE or BAKE_REMOTE_HEADERS",
            ));
        }
    }
    Ok(())
}

/// The offset at which the mistake's line starts, and that line.
fn line_of<'a>(text: &'a str, mistake: &Mistake) -> (usize, &'a str) {
    let before = &text[..text.floor_char_boundary(mistake.span.start)];
    let start = before.rfind('\n').map_or(0, |end| end + 1);
    (start, text[start..].lines().next().unwrap_or_default())
}

/// Hides a line that is about a server, or that looks as if it held a secret.
pub(super) fn hide(text: &str, mistake: Mistake) -> Mistake {
    let (start, line) = line_of(text, &mistake);
    let is_heading = |line: &&str| line.trim_start().starts_with('[');
    let heading = text[..start + line.len()].lines().rfind(is_heading).unwrap_or_default();
    let names_server = |text: String| text.contains("remot") || text.contains("headers");
    let is_remote = [heading, line].map(str::to_lowercase).into_iter().any(names_server);
    let is_hidden = is_remote || names_secret(line) || line.contains('@');
    if is_hidden { Mistake { shown_until: Some(start), ..mistake } } else { mistake }
}

/// Hides a line that is not TOML, since it may be a pasted secret. A `[` or a known key shows it.
pub(super) fn hide_unknown(text: &str, mistake: Mistake) -> Mistake {
    let (start, line) = line_of(text, &mistake);
    let is_in_key = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let key = line.trim_start().split(|letter| !is_in_key(letter)).next().unwrap_or_default();
    let is_known = line.trim_start().starts_with('[') || declares(*PROJECT, key);
    if is_known { mistake } else { Mistake { shown_until: Some(start), ..mistake } }
}

fn declares(kind: Kind, name: &str) -> bool {
    match kind {
        Kind::List(_) | Kind::OneOrList(_) | Kind::Map(..) => declares(kind.item(), name),
        _ => kind.keys().any(|key| key.name == name || declares(key.kind, name)),
    }
}
