//! buildbox-casd, or BuildGrid with its database and workers, in a temporary folder.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use bake_judges::RemoteServer;
use tempfile::TempDir;

/// How many actions run at once.
const SLOTS: usize = 2;

pub struct Server {
    pub port: u16,
    pub instance: &'static str,
    folder: TempDir,
    processes: Mutex<Vec<Child>>,
}

/// Nothing listens there, for now.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr()).expect("a free port").port()
}

impl Server {
    /// Returns once it listens. Its machines have the platform `OSFamily=linux`.
    pub fn start(programs: RemoteServer) -> Self {
        let server = Self {
            port: free_port(),
            instance: if programs.buildgrid.is_some() { "main" } else { "" },
            folder: tempfile::tempdir().expect("a temporary folder"),
            processes: Mutex::default(),
        };
        fs::create_dir(server.storage()).expect("a folder");
        let runner = format!(
            "--buildbox-run={}",
            programs.buildbox.join("buildbox-run-hosttools").display()
        );
        let Some(prefix) = &programs.buildgrid else {
            let mut casd = Command::new(programs.buildbox.join("buildbox-casd"));
            casd.args([
                format!("--bind=127.0.0.1:{}", server.port),
                format!("--jobs={SLOTS}"),
                runner,
            ]);
            casd.args(["--runner-arg=--staging-mode=copy-or-link", "--reserved=10M"]);
            server.spawn(casd.arg(server.storage()));
            server.wait_for(server.port);
            return server;
        };
        server.start_buildgrid(&prefix.join("bin"));
        for slot in 0..SLOTS {
            let mut worker = Command::new(programs.buildbox.join("buildbox-worker"));
            worker.args([
                &format!("--remote=http://127.0.0.1:{}", server.port),
                "--instance=main",
                &runner,
            ]);
            worker.args(["--runner-arg=--disable-localcas", "--platform", "OSFamily=linux"]);
            server.spawn(worker.arg(format!("slot{slot}")));
        }
        server
    }

    pub fn address(&self) -> String {
        format!("grpc://127.0.0.1:{}", self.port)
    }

    /// Each blob is a file somewhere below it.
    pub fn storage(&self) -> PathBuf {
        self.folder.path().join("storage")
    }

    /// Kills the server and all that it started.
    pub fn kill(&self) {
        for mut process in self.processes.lock().expect("no panic").drain(..).rev() {
            let _ = Command::new("sh").args(["-c", &format!("kill -9 -{}", process.id())]).output();
            let _ = process.kill().and_then(|()| process.wait());
        }
    }

    fn start_buildgrid(&self, programs: &Path) {
        let (data, port) = (self.folder.path().join("database"), free_port());
        let database = format!("postgresql://bake@127.0.0.1:{port}/postgres");
        let postgres = |program| system::unprivileged(programs.join(program), self.folder.path());
        self.finish(
            postgres("initdb").args(["--username=bake", "--auth=trust", "--no-sync"]).arg(&data),
        );
        let settings = [
            "-h127.0.0.1",
            &format!("-p{port}"),
            "-F",
            "--unix_socket_directories=",
            "--dynamic_shared_memory_type=mmap",
            "-D",
        ];
        self.spawn(postgres("postgres").args(settings).arg(&data));
        self.wait_for(port);
        self.finish(Command::new(programs.join("bgd")).args(["migrate", "apply", &database]));

        let config = include_str!("buildgrid.yml")
            .replace("$PORT", &self.port.to_string())
            .replace("$DATABASE", &database)
            .replace("$STORAGE", &self.storage().to_string_lossy());
        fs::write(self.folder.path().join("server.yml"), config).expect("a file");
        self.spawn(Command::new(programs.join("bgd")).args(["server", "start", "server.yml"]));
        self.wait_for(self.port);
    }

    fn logged<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let log = || {
            File::options()
                .create(true)
                .append(true)
                .open(self.folder.path().join("log"))
                .expect("a log")
        };
        command
            .current_dir(&self.folder)
            .env("TMPDIR", self.folder.path())
            .stdout(log())
            .stderr(log())
    }

    fn spawn(&self, command: &mut Command) {
        let child = system::in_own_group(self.logged(command)).spawn().expect("the server starts");
        self.processes.lock().expect("no panic").push(child);
    }

    fn finish(&self, command: &mut Command) {
        assert!(
            self.logged(command).status().is_ok_and(|status| status.success()),
            "{}",
            self.log()
        );
    }

    fn wait_for(&self, port: u16) {
        let listens = (0..6000).any(|_| {
            thread::sleep(Duration::from_millis(20));
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        assert!(listens, "{}", self.log());
    }

    fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            eprintln!(
                "the server's log ends:\n{}",
                Vec::from_iter(self.log().lines().rev().take(20)).join("\n")
            );
        }
    }
}

#[cfg(unix)]
mod system {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    use super::{Command, Path, PathBuf, fs};

    pub fn in_own_group(command: &mut Command) -> &mut Command {
        command.process_group(0)
    }

    /// PostgreSQL does not run as root. `folder` is one that this process made.
    pub fn unprivileged(program: PathBuf, folder: &Path) -> Command {
        const NOBODY: u32 = 65534;
        let mut command = Command::new(program);
        if folder.metadata().is_ok_and(|folder| folder.uid() == 0) {
            fs::set_permissions(folder, fs::Permissions::from_mode(0o1777))
                .expect("our own folder");
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

#[cfg(not(unix))]
mod system {
    use super::{Command, Path, PathBuf};

    pub fn in_own_group(command: &mut Command) -> &mut Command {
        command
    }

    pub fn unprivileged(program: PathBuf, _: &Path) -> Command {
        Command::new(program)
    }
}
