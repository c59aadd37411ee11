//! Where settings come from, tokens, and TLS.

use std::fs;

use bake_servers::Rules;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tonic::Status;
use tonic::codegen::http::HeaderMap;
use tonic::transport::{Certificate, Identity, ServerTlsConfig};

use crate::project::{Project, Run, files_in};
use crate::team::*;

const TOKEN: &str = "s3cr3t-value";

fn with_remote(table: &str) -> Project {
    let project = checkout();
    project.write("bake.toml", format!("{}[remote]\n{table}\n", project.text("bake.toml")));
    project
}

#[test]
fn flags_override_variables_which_override_the_file() {
    let project = with_remote("cache = 'file'\nwrite = true");
    let written = |variables: &[(&str, &str)], arguments: &[&str]| {
        Run::of(project.command(arguments).envs(variables.iter().copied())).exits(0);
        Vec::from_iter(
            ["file", "variable", "flag"]
                .into_iter()
                .filter(|it| fs::remove_dir_all(project.path(it)).is_ok()),
        )
    };
    let variable = [("BAKE_REMOTE_CACHE", "variable")];
    assert_eq!(written(&[], &[]), ["file"]);
    assert_eq!(
        written(&[("BAKE_REMOTE_WRITE", ""), ("BAKE_REMOTE_TOKEN_FILE", "")], &[]),
        ["file"]
    );
    assert_eq!(written(&variable, &[]), ["variable"]);
    assert_eq!(written(&variable, &["--remote-cache=flag"]), ["flag"]);
    for off in [("BAKE_REMOTE_WRITE", "0"), ("BAKE_OFFLINE", "1"), ("BAKE_REMOTE_CACHE", "")] {
        assert!(written(&[off], &[]).is_empty());
    }
    assert!(written(&variable, &["--offline", "--remote-write"]).is_empty());
    project.run(&[]).says(&format!("(local hits {OUTPUTS}, remote hits 0, remote runs 0)"));
}

#[test]
fn a_wrong_address_names_its_line_and_a_secret_is_refused_unseen() {
    with_remote("cache = 'https://127.0.0.1:1'")
        .run(&[])
        .exits(2)
        .says("bake.toml:6")
        .says("grpcs://HOST:PORT");
    with_remote("execute = 'folder'").run(&[]).exits(2).says("grpcs://HOST:PORT");
    let address = format!("grpc://me:{TOKEN}@127.0.0.1:1");
    let tables = [
        format!("token = '{TOKEN}'"),
        format!("headers.Authorization = '{TOKEN}'"),
        format!("cache = '{address}'"),
    ];
    let runs = tables.iter().map(|table| with_remote(table).run(&[]));
    for run in runs.chain([checkout().run(&["--remote-cache", &address])]) {
        assert!(!run.exits(2).says("BAKE_REMOTE_TOKEN").stderr.contains(TOKEN));
    }
}

#[test]
fn the_token_and_headers_reach_the_server_and_nothing_else() {
    let Some(server) = server() else { return };
    let refuse = |_: &str, headers: &HeaderMap| {
        let given = ["authorization", "x-team", "x-key"]
            .map(|name| headers.get(name).map_or("", |it| it.to_str().unwrap()));
        let is_right = given == [&format!("Bearer {TOKEN}"), "graphics", &format!("{TOKEN}=2")];
        (!is_right).then(|| Status::unauthenticated(format!("not known: {given:?}")))
    };
    let relay = relay(&server, Rules { refuse: Some(Box::new(refuse)), ..Rules::default() });
    let mut flags = farm_flags(&server, &relay.address());
    flags.extend([
        format!("--remote-cache={}", relay.address()),
        "--remote-write".into(),
        "--timings=trace.json".into(),
    ]);
    let outside = Project::empty();
    let bake = |variable: &str, value: &str| {
        let project = with_remote("headers.x-team = 'graphics'");
        let mut command = command(&project, &flags, &["--message-format=json"]);
        let run = Run::of(
            command.env(variable, value).env("BAKE_REMOTE_HEADERS", format!("x-key={TOKEN}=2")),
        );
        let files = files_in(&project.path("")).into_iter().map(|file| project.read(&file));
        for bytes in files.chain([run.stdout.clone().into(), run.stderr.clone().into()]) {
            assert!(!String::from_utf8_lossy(&bytes).contains(TOKEN));
        }
        (project, run)
    };
    let (project, run) = bake("BAKE_REMOTE_TOKEN", &format!("{TOKEN}-expired"));
    assert_survived(&project, &run, "refused the token");
    assert_eq!(relay.take_counts().values().sum::<usize>(), 1);
    assert_quiet(&bake("BAKE_REMOTE_TOKEN", TOKEN).1, [OUTPUTS, 0, 0, OUTPUTS]);
    let file = outside.write("token", format!("\u{feff}{TOKEN}\r\n")).path("token");
    assert_quiet(&bake("BAKE_REMOTE_TOKEN_FILE", file.to_str().unwrap()).1, [0, 0, OUTPUTS, 0]);
}

#[test]
fn tls_with_the_studios_authority_and_a_client_certificate() {
    let Some(server) = server() else { return };
    let authority = || {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap()
    };
    let (studio, stranger) = (authority(), authority());
    let issue = |name: &str| {
        let key = KeyPair::generate().unwrap();
        let certificate =
            CertificateParams::new([name.into()]).unwrap().signed_by(&key, &studio).unwrap();
        (certificate.pem(), key.serialize_pem())
    };
    let (own, client) = (issue("127.0.0.1"), issue("desk"));
    let tls = ServerTlsConfig::new().identity(Identity::from_pem(own.0, own.1));
    let tls = Some(tls.client_ca_root(Certificate::from_pem(studio.pem())));
    let relay = relay(&server, Rules { tls, ..Rules::default() });
    let bake = |table: &str| {
        let project = with_remote(table);
        project.write("studio.pem", studio.pem()).write("stranger.pem", stranger.pem());
        project
            .write("desk.pem", format!("\u{feff}{}", client.0.replace('\n', "\r\n")))
            .write("desk.key", &client.1);
        let run = run(&project, &cache_flags(&server, &relay.address()), &["--remote-write"]);
        (project, run)
    };
    let identity = "certificate = 'desk.pem'\nprivate_key = 'desk.key'\n";
    for (table, warning) in [
        (format!("{identity}authority = 'stranger.pem'"), "certificate"),
        ("authority = 'studio.pem'".into(), "grpcs://"),
        (format!("{identity}authority = 'lost.pem'"), "lost.pem"),
        ("certificate = 'desk.pem'\nprivate_key = 'MIIEvQ'".into(), "read the private key's file:"),
    ] {
        let (project, run) = bake(&table);
        assert_survived(&project, &run, warning);
    }
    assert!(relay.take_counts().is_empty());
    let table = format!("{identity}authority = 'studio.pem'");
    assert_quiet(&bake(&table).1, [OUTPUTS, 0, 0, 0]);
    assert_quiet(&bake(&table).1, [0, 0, OUTPUTS, 0]);
}
