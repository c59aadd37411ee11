//! `[remote]`, and the flags and variables that override it.

use std::path::{Path, PathBuf};

use bake_translator::keys::Kind::{Boolean, Map, Number, Text};
use bake_translator::keys::{Key, Kind, Names, flag, key};
use clap::builder::BoolishValueParser;
use clap::value_parser;

use super::secrets::has_login;
use super::value::{Result, Table, Value};

pub(super) const REMOTE: Kind = Kind::Table(&[KEYS]);

#[rustfmt::skip]
const KEYS: &[Key] = &[
    key("cache", Text, "The team's cache: a folder, or grpc://HOST:PORT or grpcs://HOST:PORT"),
    flag("write", "Add this machine's results to the team's cache"),
    key("execute", Text, "A build farm: grpc://HOST:PORT or grpcs://HOST:PORT"),
    key("worker", Text, "The same version of bake, for the farm's system; by default this program"),
    key("dxc", Text, "The same version of DXC, for the farm's system; by default this machine's"),
    key("instance", Text, "The servers' instance name").default("''"),
    key("platform", Map(Names::Any, &Text), "The properties that choose the farm's machines"),
    key("local", Boolean, "This machine's cores work alongside the farm").default("true"),
    key("actions", Number(1, 1024), "How many batches the farm is given at once").default("64"),
    key("timeout", Number(1, 86_400), "The seconds that a request may take").default("20"),
    key("headers", Map(Names::Any, &Text), "Headers for each request, other than secret ones"),
    key("authority", Text, "A PEM file of the authorities to trust, in place of the system's"),
    key("certificate", Text, "A PEM file with this client's certificate"),
    key("private_key", Text, "A PEM file with that certificate's key"),
];

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "The team's cache and farm")]
pub struct Remote {
    /// The team's cache: a folder, or grpc://HOST:PORT or grpcs://HOST:PORT
    #[arg(
        id = "remote-cache",
        long,
        global = true,
        env = "BAKE_REMOTE_CACHE",
        value_name = "PLACE"
    )]
    pub cache: Option<String>,
    /// Add this machine's results to the team's cache
    #[arg(id = "remote-write", long, global = true, env = "BAKE_REMOTE_WRITE", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub write: Option<bool>,
    /// A build farm: grpc://HOST:PORT or grpcs://HOST:PORT
    #[arg(
        id = "remote-execute",
        long,
        global = true,
        env = "BAKE_REMOTE_EXECUTE",
        value_name = "SERVER"
    )]
    pub execute: Option<String>,
    /// The same version of bake, for the farm's system
    #[arg(
        id = "remote-worker",
        long,
        global = true,
        env = "BAKE_REMOTE_WORKER",
        value_name = "FILE"
    )]
    pub worker: Option<PathBuf>,
    /// The same version of DXC, for the farm's system
    #[arg(id = "remote-dxc", long, global = true, env = "BAKE_REMOTE_DXC", value_name = "FILE")]
    pub dxc: Option<PathBuf>,
    /// The servers' instance name
    #[arg(
        id = "remote-instance",
        long,
        global = true,
        env = "BAKE_REMOTE_INSTANCE",
        value_name = "NAME"
    )]
    pub instance: Option<String>,
    /// The properties that choose the farm's machines, with commas between
    #[arg(id = "remote-platform", long, global = true, env = "BAKE_REMOTE_PLATFORM", value_name = "NAME=VALUE", value_delimiter = ',', value_parser = pair)]
    pub platform: Vec<(String, String)>,
    /// Whether this machine's cores work alongside the farm
    #[arg(id = "remote-local", long, global = true, env = "BAKE_REMOTE_LOCAL", value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub local: Option<bool>,
    /// How many batches the farm is given at once
    #[arg(id = "remote-actions", long, global = true, env = "BAKE_REMOTE_ACTIONS", value_name = "N", value_parser = value_parser!(u32).range(1..=1024))]
    pub actions: Option<u32>,
    /// How long a request may take
    #[arg(id = "remote-timeout", long, global = true, env = "BAKE_REMOTE_TIMEOUT", value_name = "SECONDS", value_parser = value_parser!(u32).range(1..=86_400))]
    pub timeout: Option<u32>,
    /// A PEM file of the authorities to trust
    #[arg(
        id = "remote-authority",
        long,
        global = true,
        env = "BAKE_REMOTE_AUTHORITY",
        value_name = "FILE"
    )]
    pub authority: Option<PathBuf>,
    /// A PEM file with this client's certificate
    #[arg(
        id = "remote-certificate",
        long,
        global = true,
        env = "BAKE_REMOTE_CERTIFICATE",
        value_name = "FILE"
    )]
    pub certificate: Option<PathBuf>,
    /// A PEM file with that certificate's key
    #[arg(
        id = "remote-private-key",
        long,
        global = true,
        env = "BAKE_REMOTE_PRIVATE_KEY",
        value_name = "FILE"
    )]
    pub private_key: Option<PathBuf>,
    /// A file that holds the servers' token [default: the variable BAKE_REMOTE_TOKEN]
    #[arg(
        id = "remote-token-file",
        long,
        global = true,
        env = "BAKE_REMOTE_TOKEN_FILE",
        value_name = "FILE"
    )]
    pub token_file: Option<PathBuf>,
    #[arg(skip)]
    pub headers: Vec<(String, String)>,
}

fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

impl Remote {
    pub(super) fn read(table: &Table, root: &Path) -> Result<Self> {
        let in_project = |path: &str| root.join(at_home(path.as_ref()));
        let path = |key| table.read(key, |value| Ok(in_project(&value.text()?.replace('\\', "/"))));
        let place = |key, may_be_folder: bool| {
            table.read(key, |value| match value.text()? {
                text if is_server(text) || text.is_empty() || !may_be_folder => {
                    check_server(text).map_err(|fault| value.mistake(fault))?;
                    Ok(text.to_owned())
                }
                folder => {
                    check_folder(folder).map_err(|fault| value.mistake(fault))?;
                    Ok(in_project(folder).display().to_string())
                }
            })
        };
        let pairs = |key| {
            let pair = |value: &Value| Ok((value.key.to_owned(), value.text()?.to_owned()));
            table.pairs(key)?.iter().map(pair).collect::<Result<Vec<_>>>()
        };
        Ok(Self {
            cache: place("cache", true)?,
            write: table.read("write", Value::boolean)?,
            execute: place("execute", false)?,
            worker: path("worker")?,
            dxc: path("dxc")?,
            instance: table.read("instance", Value::text)?.map(String::from),
            platform: pairs("platform")?,
            local: table.read("local", Value::boolean)?,
            actions: table.read("actions", Value::number)?,
            timeout: table.read("timeout", Value::number)?,
            authority: path("authority")?,
            certificate: path("certificate")?,
            private_key: path("private_key")?,
            token_file: None,
            headers: pairs("headers")?,
        })
    }

    /// For flags and variables, which have no line to point at.
    pub fn check(&self) -> std::result::Result<(), String> {
        let cache = self.cache.iter().map(|it| ("cache", it));
        cache.chain(self.execute.iter().map(|it| ("execute", it))).try_for_each(|(name, place)| {
            let variable = name.to_uppercase();
            let fault = |fault| format!("--remote-{name} or BAKE_REMOTE_{variable}: {fault}");
            let is_folder = name == "cache" && !is_server(place);
            if is_folder { check_folder(place) } else { check_server(place) }.map_err(fault)
        })
    }

    /// These, with `project`'s where they say nothing. An empty place turns the project's off.
    pub fn over(&self, project: &Self) -> Self {
        let (own, project) = (self.clone(), project.clone());
        Self {
            cache: own
                .cache
                .map(|it| at_home(it.as_ref()).display().to_string())
                .or(project.cache)
                .filter(|place| !place.is_empty()),
            write: own.write.or(project.write),
            execute: own.execute.or(project.execute).filter(|place| !place.is_empty()),
            worker: own.worker.or(project.worker),
            dxc: own.dxc.or(project.dxc),
            instance: own.instance.or(project.instance),
            platform: if own.platform.is_empty() { project.platform } else { own.platform },
            local: own.local.or(project.local),
            actions: own.actions.or(project.actions),
            timeout: own.timeout.or(project.timeout),
            authority: own.authority.or(project.authority),
            certificate: own.certificate.or(project.certificate),
            private_key: own.private_key.or(project.private_key),
            token_file: own.token_file,
            headers: project.headers,
        }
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

/// Such text is an address without its scheme. As a folder, its password would be shown and stored.
fn check_folder(place: &str) -> std::result::Result<(), &'static str> {
    let first = place.split(['/', '\\']).find(|part| !part.is_empty()).unwrap_or_default();
    let is_drive = first.len() == 2 && first.ends_with(':');
    // Windows writes a WebDAV share as `\\HOST@SSL\FOLDER`.
    let is_share = place.starts_with(r"\\");
    if first.contains(':') && !is_drive || first.contains('@') && !is_share || has_login(place) {
        return Err(
            "this is no folder; write a server as grpc://HOST:PORT, and set BAKE_REMOTE_TOKEN for a password",
        );
    }
    match at_home(place.as_ref()).to_string_lossy().starts_with('~') {
        true => Err("only `~/` stands for a home folder, and only your own; write the path out"),
        false => Ok(()),
    }
}

/// No shell has seen `bake.toml`, nor every variable.
fn at_home(path: &Path) -> PathBuf {
    match path.strip_prefix("~").ok().zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    }
}
