//! Every value of a config is changed in turn, and the parser and the schema judge each result.

use bake_translator::keys::Kind;
use serde_json::{Value, json};

use super::{every_key, fit_the_schema, parse, to_toml, values};

/// The parser's words for an unknown key, a wrong type, a wrong choice and a number out of range.
const SCHEMA_KNOWS: &[&str] = &[
    "unknown ",
    "` takes ",
    "` cannot be ",
    "must be from",
    "at least",
    "number of a set",
    "has no `",
];

struct Change {
    description: String,
    text: String,
    /// It puts in a word or a number that the key's declaration allows.
    is_declared: bool,
}

fn changes() -> Vec<Change> {
    let original = every_key();
    let mut changes = Vec::new();
    for (pointer, kind) in values(&original) {
        let old = original.pointer(&pointer).unwrap();
        let mut declared = Vec::new();
        let mut others =
            vec![json!(true), json!(-1), json!(0.5), json!("odd"), json!([]), json!({})];
        if pointer.is_empty() {
            others.clear();
        }
        if let Kind::Number(least, most) = kind {
            declared.extend([json!(least), json!(most)]);
            others.extend([json!(i64::from(least) - 1), json!(i64::from(most) + 1)]);
        }
        if old.is_string() {
            declared.extend(kind.words().into_iter().map(Value::from));
        }
        if let Some(table) = old.as_object() {
            let mut larger = old.clone();
            larger["odd key"] = table.values().next().unwrap().clone();
            others.push(larger);
        }
        let declared = declared.into_iter().map(|new| (new, true));
        for (new, is_declared) in declared.chain(others.into_iter().map(|new| (new, false))) {
            let description = format!("{pointer} = {new}");
            let mut config = original.clone();
            *config.pointer_mut(&pointer).unwrap() = new;
            changes.push(Change { description, text: to_toml(&config), is_declared });
        }
    }
    changes
}

#[test]
fn the_schema_takes_what_the_parser_does_and_refuses_wrong_keys_types_and_choices() {
    parse(&to_toml(&every_key())).unwrap();
    let changes = changes();
    let texts: Vec<_> = changes.iter().map(|change| change.text.as_str()).collect();
    let Some(fits) = fit_the_schema(&texts) else { return };

    let (mut accepted, mut refused, mut faults) = (0, 0, Vec::new());
    for (Change { description, text, is_declared }, fits) in changes.iter().zip(fits) {
        match parse(text).map_err(|mistake| mistake.message) {
            Ok(_) if fits => accepted += 1,
            Ok(_) => faults.push(format!("{description}: only the schema refuses it")),
            Err(message)
                if SCHEMA_KNOWS.iter().any(|words| message.contains(words))
                    && (fits || *is_declared) =>
            {
                faults.push(format!("{description}: only the parser says: {message}"));
            }
            Err(_) if !fits => refused += 1,
            Err(_) => {}
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    println!("of {}, both accept {accepted} and both refuse {refused}", changes.len());
    assert!(accepted > 0 && refused > 0);
}
