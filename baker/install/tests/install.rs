//! Installs made-up releases from a server on loopback. Each pins the hash of its own archive.

use std::fs;
use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use bake_install::{Error, Installed, Limits, Release, Source, install};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

type Files<'a> = &'a [(&'a str, &'a [u8])];

const LINUX: Files = &[
    ("./bin/dxc", b"program"),
    ("./lib/libdxcompiler.so", b"compiler"),
    ("./lib/libdxil.so", b"validator"),
    ("./LICENSE-MS.txt", b"terms"),
];

fn tar_gz(files: Files) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    for (path, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, path, *bytes).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

fn zip(files: Files) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default()
        .compression_method(zip::CompressionMethod::Deflated);
    for (path, bytes) in files {
        zip.start_file(*path, options).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

struct Server {
    address: String,
    requests: Arc<AtomicUsize>,
}

impl Server {
    /// `answer` is given the path that was asked for.
    fn new(answer: impl Fn(&str, &mut TcpStream) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}/", listener.local_addr().unwrap());
        let requests = Arc::new(AtomicUsize::new(0));
        let counter = requests.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                counter.fetch_add(1, Ordering::SeqCst);
                answer(head[0].split(' ').nth(1).unwrap(), &mut stream);
            }
        });
        Self { address, requests }
    }

    fn of(archive: &[u8]) -> Self {
        let archive = archive.to_vec();
        Self::new(move |_, stream| reply(stream, "200 OK", archive.len(), &archive))
    }
}

fn reply(stream: &mut TcpStream, status: &str, length: usize, body: &[u8]) {
    let head =
        format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
}

/// A data folder, and a release that is pinned to one archive.
struct Machine {
    data: TempDir,
    release: Release<'static>,
    sha256: String,
    limits: Limits,
}

impl Machine {
    fn new(system: &str, processor: &str, archive: &[u8]) -> Self {
        Self {
            data: tempfile::tempdir().unwrap(),
            release: Release::pinned(system, processor).unwrap(),
            sha256: hex::encode(Sha256::digest(archive)),
            limits: Limits { uses_proxy: false, ..Limits::default() },
        }
    }

    fn linux(archive: &[u8]) -> Self {
        Self::new("linux", "x86_64", archive)
    }

    fn folder(&self) -> PathBuf {
        self.data.path().join("bake/dxc")
    }

    fn install(&self, from: &str) -> Result<Installed, Error> {
        let release = Release { sha256: &self.sha256, ..self.release };
        let source = Source::new(&release, Some(from.as_ref()));
        install(&release, &source, &self.folder(), self.limits, || {})
    }

    #[track_caller]
    fn assert_fails(&self, from: &str, words: &str) -> String {
        let error = self.install(from).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
        assert_eq!(names(&self.data.path().join("bake")), ["install.lock"]);
        error
    }

    #[track_caller]
    fn assert_has_linux_files(&self) {
        let files = ["LICENSE-MS.txt", "libdxcompiler.so", "libdxil.so", "receipt.txt"];
        assert_eq!(names(&self.folder()), files);
        assert_eq!(fs::read(self.folder().join("libdxcompiler.so")).unwrap(), b"compiler");
        assert_eq!(names(&self.data.path().join("bake")), ["dxc", "install.lock"]);
    }
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn a_mirror_is_asked_for_the_archive_and_its_redirect_is_followed() {
    let archive = tar_gz(LINUX);
    let machine = Machine::linux(&archive);
    let server = Server::new(move |path, stream| match path {
        "/linux_dxc_2026_02_20.x86_64.tar.gz" => reply(stream, "302 Found\r\nLocation: /b", 0, b""),
        "/b" => reply(stream, "200 OK", archive.len(), &archive),
        _ => reply(stream, "404 Not Found", 0, b""),
    });
    assert_eq!(machine.install(&server.address).unwrap(), Installed::Now);
    machine.assert_has_linux_files();
}

#[test]
fn windows_gets_its_own_processor_s_libraries_and_no_path_leaves_the_folder() {
    let archive = zip(&[
        ("bin\\arm64\\dxcompiler.dll", b"aarch64"),
        ("bin\\arm64\\dxil.dll", b"aarch64"),
        ("bin/x64/dxcompiler.dll", b"x86_64"),
        ("bin/x64/dxil.dll", b"x86_64"),
        ("bin/x86/dxcompiler.dll", b"x86"),
        ("../../LICENCE-MIT.txt", b"terms"),
    ]);
    for processor in ["x86_64", "aarch64"] {
        let machine = Machine::new("windows", processor, &archive);
        machine.install(&Server::of(&archive).address).unwrap();
        let files = ["LICENCE-MIT.txt", "dxcompiler.dll", "dxil.dll", "receipt.txt"];
        assert_eq!(names(&machine.folder()), files);
        assert_eq!(fs::read_to_string(machine.folder().join(files[1])).unwrap(), processor);
        assert_eq!(names(&machine.data.path().join("bake")), ["dxc", "install.lock"]);
    }
}

#[test]
fn a_file_or_its_folder_serves_as_well() {
    let archive = tar_gz(LINUX);
    for is_folder in [false, true] {
        let machine = Machine::linux(&archive);
        let file = machine.data.path().join(machine.release.file);
        let from = if is_folder { machine.data.path() } else { &file }.to_str().unwrap();
        machine.assert_fails(from, "cannot read");
        fs::write(&file, &archive).unwrap();
        assert_eq!(machine.install(from).unwrap(), Installed::Now);
        machine.assert_has_linux_files();
    }
}

#[test]
fn a_second_install_fetches_nothing_unless_a_file_is_damaged() {
    let archive = tar_gz(LINUX);
    let (machine, server) = (Machine::linux(&archive), Server::of(&archive));
    assert_eq!(machine.install(&server.address).unwrap(), Installed::Now);
    assert_eq!(machine.install(&server.address).unwrap(), Installed::Already);
    assert_eq!(server.requests.load(Ordering::SeqCst), 1);
    for damaged in ["libdxcompiler.so", "receipt.txt"] {
        fs::write(machine.folder().join(damaged), format!("{}\n", machine.sha256)).unwrap();
        assert_eq!(machine.install(&server.address).unwrap(), Installed::Now);
        machine.assert_has_linux_files();
    }
}

#[test]
fn installs_at_the_same_time_fetch_once() {
    let archive = tar_gz(LINUX);
    let (machine, server) = (Machine::linux(&archive), Server::of(&archive));
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| machine.install(&server.address).unwrap());
        }
    });
    assert_eq!(server.requests.load(Ordering::SeqCst), 1);
    machine.assert_has_linux_files();
}

#[test]
fn what_an_interrupted_install_left_is_cleared() {
    let archive = tar_gz(LINUX);
    let machine = Machine::linux(&archive);
    let partial = machine.data.path().join("bake/install.partial/new");
    fs::create_dir_all(&partial).unwrap();
    fs::write(partial.join("half-written"), "").unwrap();
    machine.install(&Server::of(&archive).address).unwrap();
    machine.assert_has_linux_files();
}

#[test]
fn an_archive_with_another_hash_is_not_unpacked() {
    let machine = Machine::linux(&tar_gz(&LINUX[1..]));
    machine.assert_fails(&Server::of(&tar_gz(LINUX)).address, &format!("not {}", machine.sha256));
}

#[test]
fn an_archive_that_lacks_a_library_or_is_none_installs_nothing() {
    let archive = tar_gz(&LINUX[..2]);
    Machine::linux(&archive).assert_fails(&Server::of(&archive).address, "no file lib/libdxil.so");
    for system in ["linux", "windows"] {
        let machine = Machine::new(system, "x86_64", b"<html>");
        machine.assert_fails(&Server::of(b"<html>").address, "cannot unpack");
    }
}

#[test]
fn a_failed_download_says_why_and_shows_no_secret() {
    let machine = Machine::linux(b"");
    let missing = Server::new(|_, stream| reply(stream, "404 Not Found", 0, b""));
    let address = missing.address.replace("//", "//me:secret@") + "dxc?key=secret";
    let error = machine.assert_fails(&address, "status 404");
    assert!(error.contains(&missing.address) && !error.contains("secret"), "{error}");
    let error = machine.assert_fails(&address.replace("http", "ftp"), "no HTTP or HTTPS address");
    assert!(!error.contains("secret"), "{error}");
    let cut_short = Server::new(|_, stream| reply(stream, "200 OK", 100, b"half"));
    machine.assert_fails(&cut_short.address, "cannot read");
}

#[test]
fn size_is_bounded_before_and_after_unpacking() {
    let archive = tar_gz(&[("lib/libdxcompiler.so", &[0; 100_000])]);
    let mut machine = Machine::linux(&archive);
    machine.limits.bytes = 10_000;
    machine.assert_fails(&Server::of(&archive).address, "holds more than 10000 bytes");
    machine.assert_fails(&Server::of(&[0; 10_001]).address, "larger than 10000 bytes");
}

#[test]
fn a_silent_or_slow_server_is_given_up() {
    let brief = Duration::from_millis(300);
    let silent = Server::new(|_, _| thread::sleep(Duration::from_secs(600)));
    let mut machine = Machine::linux(b"");
    machine.limits.silence = brief;
    machine.assert_fails(&silent.address, "took too long");

    let slow = Server::new(|_, stream| {
        reply(stream, "200 OK", 1 << 20, b"");
        while stream.write_all(b".").is_ok() {
            thread::sleep(Duration::from_millis(20));
        }
    });
    let mut machine = Machine::linux(b"");
    machine.limits.time = brief;
    machine.assert_fails(&slow.address, "took too long");
}

#[test]
fn microsoft_is_the_default_source_where_it_has_a_release() {
    let release = Release::pinned("windows", "x86_64").unwrap();
    let address = Source::new(&release, None).to_string();
    assert!(address.starts_with("https://github.com/microsoft/DirectXShaderCompiler/releases/"));
    assert!(address.ends_with("/download/v1.9.2602/dxc_2026_02_20.zip"));
    assert!(Release::pinned("macos", "aarch64").or(Release::pinned("linux", "aarch64")).is_none());
}
