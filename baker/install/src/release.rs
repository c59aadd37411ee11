//! The archives that bake trusts.

const VERSION: &str = "1.9.2602";

/// One system's part of a release.
#[derive(Clone, Copy, Debug)]
pub struct Release<'a> {
    pub version: &'a str,
    /// The archive's name, which ends in `.zip` or `.tar.gz`.
    pub file: &'a str,
    /// In lower-case hexadecimal.
    pub sha256: &'a str,
    /// Their paths in the archive.
    pub libraries: [&'a str; 2],
}

impl Release<'_> {
    /// The release for a system and a processor, as `std::env::consts` names them.
    pub fn pinned(system: &str, processor: &str) -> Option<Release<'static>> {
        let windows = |libraries| Release {
            version: VERSION,
            file: "dxc_2026_02_20.zip",
            sha256: "a1e89031421cf3c1fca6627766ab3020ca4f962ac7e2caa7fab2b33a8436151e",
            libraries,
        };
        match (system, processor) {
            ("windows", "x86_64") => Some(windows(["bin/x64/dxcompiler.dll", "bin/x64/dxil.dll"])),
            ("windows", "aarch64") => {
                Some(windows(["bin/arm64/dxcompiler.dll", "bin/arm64/dxil.dll"]))
            }
            ("linux", "x86_64") => Some(Release {
                version: VERSION,
                file: "linux_dxc_2026_02_20.x86_64.tar.gz",
                sha256: "a1d3e3b5e1c5685b3eb27d5e8890e41d87df45def05112a2d6f1a63a931f7d60",
                libraries: ["lib/libdxcompiler.so", "lib/libdxil.so"],
            }),
            _ => None,
        }
    }

    pub(crate) fn address(&self) -> String {
        let Self { version, file, .. } = self;
        format!(
            "https://github.com/microsoft/DirectXShaderCompiler/releases/download/v{version}/{file}"
        )
    }
}
