//! The JSON Schema of `bake.toml`, from the declarations of its keys.

use bake_translator::keys::{Key, Kind, Names};
use serde_json::{Map, Value, json};

/// The schema is in draft 7, which every TOML editor reads. It has no rules between keys.
pub fn schema() -> Value {
    let mut schema = of_kind(*super::PROJECT);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "bake.toml".into();
    schema
}

fn of_kind(kind: Kind) -> Value {
    match kind {
        Kind::Boolean => json!({ "type": "boolean" }),
        Kind::Text => json!({ "type": "string" }),
        Kind::Number(least, most) => {
            json!({ "type": "integer", "minimum": least, "maximum": most })
        }
        Kind::Constant => json!({ "type": ["number", "boolean"] }),
        Kind::Scalar => json!({ "type": ["number", "boolean", "string"] }),
        Kind::Word(_) | Kind::Versions(_) => json!({ "type": "string", "enum": kind.words() }),
        Kind::List(item) => json!({ "type": "array", "items": of_kind(*item) }),
        Kind::OneOrList(item) => json!({ "anyOf": [of_kind(*item), of_kind(Kind::List(item))] }),
        Kind::Map(names, item) => {
            let mut schema = json!({ "type": "object", "additionalProperties": of_kind(*item) });
            let pattern = match names {
                Names::Any => return schema,
                Names::Besides(_) => {
                    schema["properties"] = properties(kind).into();
                    return schema;
                }
                Names::Macros => "^[A-Za-z_][A-Za-z0-9_]*$",
                Names::Numbers => "^[+]?[0-9]+$",
            };
            schema["propertyNames"] = json!({ "pattern": pattern });
            schema
        }
        Kind::Table(_) => {
            let keys = properties(kind);
            let mut schema =
                json!({ "type": "object", "properties": keys, "additionalProperties": false });
            let required = kind.keys().filter(|key| key.is_required);
            let required: Vec<_> = required.map(|key| key.name).collect();
            if !required.is_empty() {
                schema["required"] = required.into();
            }
            schema
        }
    }
}

fn properties(kind: Kind) -> Map<String, Value> {
    kind.keys().map(|key| (key.name.into(), of_key(key))).collect()
}

fn of_key(key: &Key) -> Value {
    let mut schema = of_kind(key.kind);
    schema["description"] = key.about.into();
    if let Some(default) = default(key) {
        schema["default"] = default;
    }
    schema
}

pub(super) fn default(key: &Key) -> Option<Value> {
    let toml: toml::Value = key.default?.parse().expect("a declared default is TOML");
    Some(json!(toml))
}
