//! `bake install dxc`, always `--from` a file or a server on loopback.
//!
//! No archive that a test can make has the pinned hash, and nothing turns that check off. So
//! `bake-install`'s own tests cover the installs that succeed.

use std::env::consts::{ARCH, OS};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::thread;

use bake_install::Release;

use crate::project::{Project, Run, files_in};

const WRONG_HASH: &str = "is not Microsoft's";

/// `None` on a system that has no release.
fn install(project: &Project, from: &str) -> Option<Command> {
    let mut command = project.command(&["install", "dxc", "--from", from]);
    command.envs(["XDG_DATA_HOME", "LOCALAPPDATA"].map(|name| (name, project.path("data"))));
    for name in ["all_proxy", "https_proxy", "http_proxy", "no_proxy"] {
        command.env_remove(name).env_remove(name.to_uppercase());
    }
    if Release::pinned(OS, ARCH).is_none() {
        Run::of(&mut command).exits(1).says("releases no DXC").says("Vulkan SDK");
        return None;
    }
    Some(command)
}

/// Gives the server's host and port.
fn serve(answer: impl Fn(TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || listener.incoming().flatten().for_each(answer));
    address
}

fn reply(mut stream: impl Read + Write, status: &str) {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).for_each(drop);
    let _ = write!(stream, "HTTP/1.1 {status}\r\nContent-Length: 4\r\n\r\nfake");
    let _ = stream.flush();
}

#[test]
fn a_file_with_another_hash_installs_nothing() {
    let project = Project::empty();
    let Some(mut command) = install(project.write("dxc.zip", "fake"), "dxc.zip") else { return };
    let pinned = Release::pinned(OS, ARCH).unwrap().sha256;
    Run::of(&mut command).exits(1).says(WRONG_HASH).says(pinned).says("nothing was installed");
    assert_eq!(files_in(&project.path("data")), ["bake/install.lock"]);
}

#[test]
fn the_proxy_variables_are_honoured() {
    let mirror = serve(|stream| reply(stream, "200 OK"));
    let proxy = serve(|stream| reply(stream, "403 Forbidden"));
    let project = Project::empty();
    let Some(mut command) = install(&project, &format!("http://{mirror}/")) else { return };
    Run::of(&mut command).exits(1).says(WRONG_HASH);
    command.env("HTTPS_PROXY", format!("http://{proxy}"));
    Run::of(&mut command).exits(1).says("cannot read").says("403");
    Run::of(command.env("NO_PROXY", "127.0.0.1")).exits(1).says(WRONG_HASH);
}

#[test]
fn a_mirror_s_certificate_must_be_one_that_the_system_trusts() {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = made.signing_key.serialize_der().try_into().unwrap();
    // ring is the only provider that the workspace builds.
    #[allow(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(provider.into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![made.cert.der().clone()], key).unwrap());
    let mirror = serve(move |stream| {
        let connection = rustls::ServerConnection::new(config.clone()).unwrap();
        reply(rustls::StreamOwned::new(connection, stream), "200 OK");
    });
    let project = Project::empty();
    let Some(mut command) = install(&project, &format!("https://{mirror}/")) else { return };
    Run::of(&mut command).exits(1).says("cannot read").says("certificate");
    project.write("root.pem", made.cert.pem());
    Run::of(command.env("SSL_CERT_FILE", project.path("root.pem"))).exits(1).says(WRONG_HASH);
}
