//! `[remote]`, and the flags and variables that override it.

use std::path::{Path, PathBuf};

use bake_translator::keys::Kind::{Boolean, Map, Number, Text};
use bake_translator::keys::{Key, Kind, Names, key};
use clap::builder::BoolishValueParser;
use clap::value_parser;

use super::mistake::Result;
use super::secrets::has_login;
use super::value::{Table, Value};

pub(super) const REMOTE: Kind = Kind::Table(&[KEYS, PAIRS]);

#[rustfmt::skip]
const PAIRS: &[Key] = &[
    key("platform", Map(Names::Any, &Text), "The properties that choose the farm's machines"),
    key("headers", Map(Names::Any, &Text), "Headers for each request, other than secret ones"),
];

/// Declares each key once for the file and the command line: its type, its kind and default, the
/// function that reads it, and then its flag, its variable and the rest of what clap is told.
macro_rules! remote_keys {
    ($(#[doc = $about:literal] $key:ident: $type:ty, $kind:expr $(=> $default:literal)?, $read:expr,
        ($flag:literal, $variable:literal, $($clap:tt)*);)*) => {
        const KEYS: &[Key] =
            &[$(key(stringify!($key), $kind, $about.trim_ascii())$(.default($default))?),*];

        #[derive(Clone, Debug, Default, clap::Args)]
        #[command(next_help_heading = "The team's cache and farm")]
        pub struct Remote {
            $(#[arg(id = $flag, long, global = true, env = $variable, help = $about.trim(), $($clap)*)]
            pub $key: Option<$type>,)*
            /// The properties that choose the farm's machines, with commas between
            #[arg(id = "remote-platform", long, global = true, env = "BAKE_REMOTE_PLATFORM")]
            #[arg(value_name = "NAME=VALUE", value_delimiter = ',', value_parser = pair)]
            pub platform: Vec<(String, String)>,
            /// A file that holds the servers' token [default: the variable BAKE_REMOTE_TOKEN]
            #[arg(id = "remote-token-file", long, global = true, env = "BAKE_REMOTE_TOKEN_FILE")]
            #[arg(value_name = "FILE")]
            pub token_file: Option<PathBuf>,
            #[arg(skip)]
            pub headers: Vec<(String, String)>,
        }

        impl Remote {
            pub(super) fn read(table: &Table, root: &Path) -> Result<Self> {
                Ok(Self {
                    $($key: table.read(stringify!($key), |value| $read(value, root))?,)*
                    platform: pairs(table, "platform")?,
                    token_file: None,
                    headers: pairs(table, "headers")?,
                })
            }

            fn or(self, other: Self) -> Self {
                let platform = if self.platform.is_empty() { other.platform } else { self.platform };
                Self { $($key: self.$key.or(other.$key),)* platform, headers: other.headers, ..self }
            }
        }
    };
}

remote_keys! {
    /// The team's cache: a folder, or grpc://HOST:PORT or grpcs://HOST:PORT
    cache: String, Text, server_or_folder, ("remote-cache", "BAKE_REMOTE_CACHE", value_name = "PLACE");
    /// Add this machine's results to the team's cache
    write: bool, Boolean => "false", boolean, ("remote-write", "BAKE_REMOTE_WRITE", value_name = "BOOL",
        value_parser = BoolishValueParser::new(), hide_possible_values = true,
        num_args = 0..=1, require_equals = true, default_missing_value = "true");
    /// A build farm: grpc://HOST:PORT or grpcs://HOST:PORT
    execute: String, Text, server, ("remote-execute", "BAKE_REMOTE_EXECUTE", value_name = "SERVER");
    /// The same version of bake, for the farm's system; by default this program
    worker: PathBuf, Text, file, ("remote-worker", "BAKE_REMOTE_WORKER", value_name = "FILE");
    /// The same version of DXC, for the farm's system; by default this machine's
    dxc: PathBuf, Text, file, ("remote-dxc", "BAKE_REMOTE_DXC", value_name = "FILE");
    /// The servers' instance name
    instance: String, Text => "''", text, ("remote-instance", "BAKE_REMOTE_INSTANCE", value_name = "NAME");
    /// This machine's cores work alongside the farm
    local: bool, Boolean => "true", boolean, ("remote-local", "BAKE_REMOTE_LOCAL", value_name = "BOOL",
        value_parser = BoolishValueParser::new(), hide_possible_values = true);
    /// How many batches the farm is given at once
    actions: u32, Number(1, 1024) => "64", number, ("remote-actions", "BAKE_REMOTE_ACTIONS",
        value_name = "N", value_parser = value_parser!(u32).range(1..=1024));
    /// The seconds that a request may take
    timeout: u32, Number(1, 86_400) => "20", number, ("remote-timeout", "BAKE_REMOTE_TIMEOUT",
        value_name = "SECONDS", value_parser = value_parser!(u32).range(1..=86_400));
    /// A PEM file of the authorities to trust, in place of the system's
    authority: PathBuf, Text, file, ("remote-authority", "BAKE_REMOTE_AUTHORITY", value_name = "FILE");
    /// A PEM file with this client's certificate
    certificate: PathBuf, Text, file, ("remote-certificate", "BAKE_REMOTE_CERTIFICATE", value_name = "FILE");
    /// A PEM file with that certificate's key
    private_key: PathBuf, Text, file, ("remote-private-key", "BAKE_REMOTE_PRIVATE_KEY", value_name = "FILE");
}

fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

fn pairs(table: &Table, key: &str) -> Result<Vec<(String, String)>> {
    table.pairs(key)?.iter().map(|pair| Ok((pair.key.into(), pair.text()?.into()))).collect()
}

fn boolean(value: &Value, _: &Path) -> Result<bool> {
    value.boolean()
}

fn number(value: &Value, _: &Path) -> Result<u32> {
    value.number()
}

fn text(value: &Value, _: &Path) -> Result<String> {
    Ok(value.text()?.into())
}

fn file(value: &Value, root: &Path) -> Result<PathBuf> {
    Ok(root.join(at_home(value.text()?.replace('\\', "/").as_ref())))
}

fn server(value: &Value, _: &Path) -> Result<String> {
    check_server(value.text()?).map_err(|fault| value.mistake(fault))?;
    Ok(value.text()?.into())
}

fn server_or_folder(value: &Value, root: &Path) -> Result<String> {
    let text = value.text()?;
    if is_server(text) || text.is_empty() {
        return server(value, root);
    }
    check_folder(text).map_err(|fault| value.mistake(fault))?;
    Ok(root.join(at_home(text.as_ref())).display().to_string())
}

impl Remote {
    /// Checks the addresses in flags and variables, which have no line of `bake.toml` to point at.
    pub fn check(&self) -> std::result::Result<(), String> {
        let cache = self.cache.iter().map(|it| ("cache", it));
        cache.chain(self.execute.iter().map(|it| ("execute", it))).try_for_each(|(name, place)| {
            let variable = name.to_uppercase();
            let fault = |fault| format!("--remote-{name} or BAKE_REMOTE_{variable}: {fault}");
            let is_folder = name == "cache" && !is_server(place);
            if is_folder { check_folder(place) } else { check_server(place) }.map_err(fault)
        })
    }

    /// Lays these flags over `project`'s settings. An empty address turns its cache or farm off.
    pub fn over(&self, project: &Self) -> Self {
        let mut own = self.clone();
        own.cache = own.cache.map(|it| at_home(it.as_ref()).display().to_string());
        let mut merged = own.or(project.clone());
        for place in [&mut merged.cache, &mut merged.execute] {
            place.take_if(|place| place.is_empty());
        }
        merged
    }

    pub fn timeout(&self) -> std::time::Duration {
        std::time::Duration::from_secs(self.timeout.unwrap_or(20).into())
    }

    #[cfg(any(feature = "grpc", test))]
    pub fn instance(&self) -> String {
        self.instance.clone().unwrap_or_default()
    }

    pub fn most_actions(&self) -> usize {
        self.actions.unwrap_or(64) as usize
    }

    pub fn uses_local_cores(&self) -> bool {
        self.local.unwrap_or(true)
    }

    pub fn writes(&self) -> bool {
        self.cache.is_some() && self.write == Some(true)
    }
}

pub fn is_server(place: &str) -> bool {
    place.contains("://")
}

/// The message never repeats the address, which may hold a password.
fn check_server(place: &str) -> std::result::Result<(), &'static str> {
    match place.strip_prefix("grpc://").or(place.strip_prefix("grpcs://")) {
        _ if place.is_empty() => Ok(()),
        None | Some("") => Err("write a server as grpc://HOST:PORT, or grpcs://HOST:PORT for TLS"),
        Some(host) if host.contains('@') => {
            Err("an address holds no password; set BAKE_REMOTE_TOKEN")
        }
        Some(host) if host.trim_end_matches('/').contains(['/', '?', ' ']) => {
            Err("an address ends with its port; give the rest as the instance")
        }
        Some(host) if has_odd_port(host) => Err("an address ends with the number of its port"),
        Some(_) => Ok(()),
    }
}

fn has_odd_port(host: &str) -> bool {
    let after_ipv6 = host.trim_end_matches('/').rsplit(']').next().unwrap_or(host);
    after_ipv6.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err())
}

const NO_FOLDER: &str = "this is no folder; write a server as grpc://HOST:PORT, and set BAKE_REMOTE_TOKEN for a password";

/// Refuses an address without its scheme. As a folder, its password would be shown and stored.
fn check_folder(place: &str) -> std::result::Result<(), &'static str> {
    let first = place.split(['/', '\\']).find(|part| !part.is_empty()).unwrap_or_default();
    let is_drive = first.len() == 2 && first.ends_with(':');
    // Windows writes a WebDAV share as `\\HOST@SSL\FOLDER`.
    let is_share = place.starts_with(r"\\");
    if first.contains(':') && !is_drive || first.contains('@') && !is_share || has_login(place) {
        return Err(NO_FOLDER);
    }
    match at_home(place.as_ref()).to_string_lossy().starts_with('~') {
        true => Err("only `~/` stands for a home folder, and only your own; write the path out"),
        false => Ok(()),
    }
}

/// Expands `~/`, because no shell does so in `bake.toml`, nor in every variable.
fn at_home(path: &Path) -> PathBuf {
    let (rest, home) = (path.strip_prefix("~").ok(), std::env::home_dir());
    rest.zip(home).map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}
