//! clang, building MSL for the CPU with the stand-in for Metal's library.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::process::{run, text};
use crate::{Rejection, Verdict, find};

/// The code is not optimised, so it lies in the order of its source, by which the runner tells
/// which lanes have parted. The checks report what Metal leaves undefined.
const FLAGS: &str = "-std=c++14 -O0 -w -fPIC -fno-omit-frame-pointer -fvisibility=hidden -nostdinc \
    -fdeclspec -fsigned-char -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-math-errno \
    -fno-asynchronous-unwind-tables -ffp-contract=off -fexcess-precision=16 -ferror-limit=1 \
    -Xclang -cl-single-precision-constant -Xclang -fno-pch-timestamp \
    -fsanitize=alignment,integer-divide-by-zero,signed-integer-overflow -fsanitize-minimal-runtime \
    -fno-sanitize-link-runtime -D__METAL_VERSION__=320 -D__RUNS";

/// Builds shared libraries from MSL that the runner has made into C++.
#[derive(Clone, Debug)]
pub struct MslCompiler {
    clang: PathBuf,
    library: PathBuf,
}

impl MslCompiler {
    /// Precompiles the library, unless the judges' folder has it from an earlier time.
    pub fn new(clang: PathBuf) -> io::Result<Self> {
        let headers = find::repository().join("tools/judges/scripts/msl");
        let files = fs::read_dir(&headers)?.map(|entry| fs::read(entry?.path()));
        let mut files = files.collect::<io::Result<Vec<_>>>()?;
        files.sort();
        let mut hasher = DefaultHasher::new();
        (files, FLAGS, &headers, &clang, fs::metadata(&clang)?.modified()?).hash(&mut hasher);
        let folder = find::folder().join("msl");
        let this = Self { clang, library: folder.join(format!("{:016x}.pch", hasher.finish())) };
        if !this.library.exists() {
            fs::create_dir_all(&folder)?;
            let partial = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
            let mut command = this.command();
            command.args(["-c", "-fpch-instantiate-templates", "-x", "c++-header"]);
            command.arg(headers.join("entry.h")).arg("-o").arg(&partial);
            verdict(&mut command).map_err(io::Error::other)?;
            partial.persist(&this.library)?;
        }
        Ok(this)
    }

    pub fn build(&self, source: &Path, output: &Path) -> Verdict {
        let mut command = self.command();
        command.arg("-include-pch").arg(&self.library).arg("-shared").arg(source);
        verdict(command.arg("-lm").arg("-o").arg(output))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.clang);
        command.args(FLAGS.split_whitespace());
        command
    }
}

fn verdict(command: &mut Command) -> Verdict {
    let output = run(command);
    if output.status.success() { Ok(()) } else { Err(Rejection(text(&output.stderr))) }
}
