//! The `[profile.NAME]` tables.

use bake_translator::keys::{Key, Kind, Names, flag, key};

use super::mistake::{Mistake, Result};
use super::overrides::Overrides;
use super::settings::DEFINES;
use super::value::{Table, Value};

pub(super) const PROFILES: Kind = Kind::Map(Names::Besides(&[BUILT_IN]), &PROFILE);

const BUILT_IN: &[Key] = &[
    key(DEV, PROFILE, "The default profile; names stay in the code"),
    key(RELEASE, PROFILE, "Names leave the code, unless `debug` is set"),
];

#[rustfmt::skip]
const PROFILE: Kind = Kind::Table(&[&[
    key("inherits", Kind::Text, "The profile that this one starts from; for a new name, by default dev"),
    flag("debug", "Embed the source and its lines"),
    key("optimize", Kind::Boolean, "Run the optimiser").default("true"),
    key("defines", DEFINES, "Macros that are added to the project's"),
]]);

const DEV: &str = "dev";
const RELEASE: &str = "release";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProfileName(String);

impl ProfileName {
    pub fn release() -> Self {
        Self(RELEASE.into())
    }
}

impl Default for ProfileName {
    fn default() -> Self {
        Self(DEV.into())
    }
}

impl From<String> for ProfileName {
    fn from(name: String) -> Self {
        Self(name)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Profile {
    pub debug: bool,
    pub optimize: bool,
    pub strip: bool,
    /// Whether DXIL's debug information goes to PDBs. The command line decides it.
    pub symbols: bool,
}

/// Checks every profile, and gives the chosen one with its macros.
pub(super) fn read(project: &Table, chosen: &ProfileName) -> Result<(Profile, Overrides)> {
    let written = project.pairs("profile")?;
    let mut names = vec![DEV, RELEASE];
    names.extend(written.iter().map(|it| it.key).filter(|it| ![DEV, RELEASE].contains(it)));
    for profile in &written {
        check_spelling(profile)?;
        resolve(profile.key, &written, &names)?;
    }
    if !names.contains(&&*chosen.0) {
        let span = project.get("profile").map_or(0..0, |it| it.key_span.clone());
        let message = format!("`--profile` names `{}`, which this file lacks", chosen.0);
        return Err(Mistake::new(&span, message).suggesting(&chosen.0, &names));
    }
    resolve(&chosen.0, &written, &names)
}

/// A misspelt `release` would be a new profile, whose keys no `bake pack` reads.
fn check_spelling(profile: &Value) -> Result<()> {
    let name = profile.key;
    let is_near = |known: &&str| strsim::damerau_levenshtein(&name.to_lowercase(), known) <= 1;
    match [DEV, RELEASE].into_iter().filter(|known| *known != name).find(is_near) {
        Some(known) if profile.table()?.get("inherits").is_none() => Err(profile
            .key_mistake(format!("unknown profile `{name}`"))
            .with_help(format!("did you mean `{known}`? If it is a new one, give it `inherits`"))),
        _ => Ok(()),
    }
}

fn resolve(name: &str, written: &[Value], names: &[&str]) -> Result<(Profile, Overrides)> {
    let mut lineage: Vec<(&str, Table)> = Vec::new();
    let mut next = Some(name);
    while let Some(name) = next {
        let value = written.iter().find(|it| it.key == name);
        let table = value.map(Value::table).transpose()?.unwrap_or_default();
        let usual = Some(DEV).filter(|_| ![DEV, RELEASE].contains(&name));
        next = table.read("inherits", Value::text)?.or(usual);
        let at = table.get("inherits").or(value).map_or(0..0, Value::span);
        lineage.push((name, table));
        match next {
            Some(parent) if !names.contains(&parent) => {
                let message = format!("there is no profile `{parent}`");
                return Err(Mistake::new(&at, message).suggesting(parent, names));
            }
            Some(parent) if lineage.iter().any(|(heir, _)| *heir == parent) => {
                return Err(Mistake::new(&at, format!("the profile `{parent}` inherits itself")));
            }
            _ => {}
        }
    }
    let (mut debug, mut optimize, mut macros) = (false, true, Overrides::default());
    for (_, table) in lineage.iter().rev() {
        debug = table.read("debug", Value::boolean)?.unwrap_or(debug);
        optimize = table.read("optimize", Value::boolean)?.unwrap_or(optimize);
        macros.read_defines(table)?;
    }
    let strip = !debug && lineage.iter().any(|(name, _)| *name == RELEASE);
    Ok((Profile { debug, optimize, strip, symbols: false }, macros))
}
