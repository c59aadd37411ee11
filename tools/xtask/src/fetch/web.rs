//! What checks the report's page: Biome, TypeScript and Playwright from npm, and Debian's Chromium.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use bake_judges::find;

use crate::programs;

const NPM_PACKAGES: [&str; 4] =
    ["@biomejs/biome@2.6.12", "@types/node@20.19.0", "playwright-core@1.64.1", "typescript@5.9.3"];
const DEBIAN_PACKAGES: [&str; 2] = ["chromium-headless-shell", "fonts-inter"];

/// Gives the folder `node_modules`.
pub fn packages() -> Result<PathBuf> {
    let prefix = find::folder().join("web");
    fs::create_dir_all(&prefix)?;
    let mut npm = Command::new(which::which("npm").context("install Node.js 20 or later")?);
    npm.args(["install", "--no-save", "--no-audit", "--no-fund", "--ignore-scripts"]);
    npm.args(["--prefer-offline", "--loglevel=error", "--prefix"]).arg(&prefix);
    programs::run(npm.args(NPM_PACKAGES))?;
    Ok(prefix.join("node_modules"))
}

/// Node.js, which finds Playwright, and Chromium in the variable `CHROMIUM`.
pub fn node_with_chromium() -> Result<Command> {
    let mut node = Command::new("node");
    node.env("NODE_PATH", packages()?);
    if let Ok(installed) = which::which("chromium-headless-shell").or(which::which("chromium")) {
        node.env("CHROMIUM", installed);
        return Ok(node);
    }
    let root = find::folder().join("chromium");
    if !root.exists() {
        eprintln!("fetching Chromium");
        super::whole(&root, |root| super::debian::unpack_missing(&DEBIAN_PACKAGES, root))
            .context("cannot fetch Chromium; install it")?;
    }
    fs::write(root.join("fonts.conf"), FONTS)?;
    let libraries = root.join(format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH));
    let libraries = std::env::join_paths([libraries.join("pulseaudio"), libraries])?;
    node.env("CHROMIUM", root.join("usr/lib/chromium/chromium-headless-shell"));
    node.env("LD_LIBRARY_PATH", libraries).env("FONTCONFIG_FILE", root.join("fonts.conf"));
    Ok(node)
}

const FONTS: &str = r#"<fontconfig>
  <dir prefix="relative">usr/share/fonts</dir>
  <dir>/usr/share/fonts</dir>
  <cachedir prefix="relative">font-cache</cachedir>
  <match><edit name="family" mode="prepend" binding="strong"><string>Inter</string></edit></match>
</fontconfig>"#;
