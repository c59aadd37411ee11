//! Makes the reports that `tools/judges/report/check.cjs` uses in Chromium.

use std::fs;

use anyhow::Result;
use bake_judges::find;
use serde_json::json;

use super::{Game, files};
use crate::fetch::mesa::{Chip, Mesa};
use crate::fetch::web;
use crate::programs;

const ODD_NAMES: &str = r#"
[[shader]]
name = "</script><!-- <script>alert(1)</script> <img src=x onerror=alert(2)> '\" &amp; \u2028\u2029\u202E $& \\ 😀"
path = "surface.frag"
defines.LIGHTS = 1
variants = { __proto__ = ["</script>", "<a href=\"//x\">", "\"DATA\""], constructor = [0, 1] }
"#;

/// A hundred of its 100,000 variants differ.
const LARGE: &str = "targets = ['spirv']
axes = { A = TEN, B = TEN, C = TEN, D = TEN, E = TEN }
[[shader]]
path = 'large.frag'
axes = ['A', 'B', 'C', 'D', 'E']";
const LARGE_SHADER: &str = "#version 450
layout(location = 0) out vec4 colour;
void main() { colour = vec4(A, B, 0, 1); }";

pub fn check(mesa: &Mesa) -> Result<()> {
    let mut node = web::node_with_chromium()?;
    let game = Game::new()?;
    game.use_driver(&mesa.command(Chip::amd("navi21")))?;
    play(&game)?;
    game.bake(
        &["pack", "-o", "1.0.pak", "--used=played.log", "--skip-register-budgets"],
        "archive",
    )?;
    game.edit("surface.frag", |text| text.replace("i < 6", "i < 16"))?;
    game.edit("bake.toml", |text| text.replace("\"outline\"", "\"silhouette\""))?;
    game.edit("bake.toml", |text| text.replace("variants = 400", "variants = 100"))?;
    play(&game)?;
    let report = |file| {
        game.bake(&["report", "-o", file, "--gpu", "--base=1.0.pak", "--used=played.log"], "report")
    };
    report("full.html")?;
    game.edit("bake.toml", |text| text + ODD_NAMES)?;
    report("odd.html")?;
    game.edit("bake.toml", |_| LARGE.replace("TEN", "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"))?;
    fs::write(game.path("large.frag"), LARGE_SHADER)?;
    game.bake(&["report", "-o", "large.html", "--gpu"], "report")?;

    let kept = find::repository().join("target/report");
    fs::create_dir_all(&kept)?;
    let pages = ["full.html", "odd.html", "large.html"];
    pages.iter().try_for_each(|page| fs::copy(game.path(page), kept.join(page)).map(drop))?;
    println!("the pages and a screenshot are in {}", kept.display());
    node.arg(files().join("check.cjs")).args(pages).arg("report.png");
    programs::run(node.current_dir(kept))
}

/// Writes the log of a game that draws every shader, and never with `DITHER`.
fn play(game: &Game) -> Result<()> {
    let config: toml::Table = fs::read_to_string(game.path("bake.toml"))?.parse()?;
    let line = |shader: &toml::Value| {
        format!(
            "{}\n",
            json!({ "name": shader["name"], "entry": "main", "variant": { "DITHER": "0" } })
        )
    };
    let shaders = config["shader"].as_array().into_iter().flatten();
    Ok(fs::write(game.path("played.log"), String::from_iter(shaders.map(line)))?)
}
