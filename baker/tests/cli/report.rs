//! The data in `bake report`'s page. `cargo xtask judge report` uses the page, and real drivers.

use bake_cache::Target;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

#[cfg(unix)]
use crate::project::Run;
use crate::project::{Project, fragment};

/// `IDLE` changes nothing.
pub const CONFIG: &str = "targets = ['spirv', 'msl']
[[shader]]
path = 'a.frag'
variants = { LEVEL = [1, 2, 3], IDLE = [0, 1] }
[[shader]]
path = 'b.frag'
";

pub fn project(config: &str) -> Project {
    let project = Project::new(config);
    project.write("a.frag", fragment("", "LEVEL + 0.25")).write("b.frag", fragment("", "0.5"));
    project
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}

/// As a browser reads it: up to the first end of a script.
fn data(project: &Project) -> Value {
    let page = project.text("r.html");
    serde_json::from_str(between(&page, r#"type="application/json">"#, "</script")).unwrap()
}

pub fn report(project: &Project, more: &[&str]) -> Value {
    project.run(&[&["report", "-o", "r.html"], more].concat()).exits(0);
    data(project)
}

/// A field of each variant of one entry point.
fn each(report: &Value, entry: usize, pointer: &str) -> Value {
    let variants = report["entries"][entry]["variants"].as_array().unwrap();
    variants.iter().map(|it| it.pointer(pointer).cloned().unwrap_or_default()).collect()
}

pub fn sum(report: &Value, entry: usize, field: &str) -> f64 {
    let all = each(report, entry, &format!("/{field}"));
    all.as_array().unwrap().iter().map(|it| it.as_f64().unwrap()).sum()
}

/// Stands in for the driver's process. `cases` are the shell's, on a module in hexadecimal.
#[cfg(unix)]
pub fn with_driver(project: &Project, cases: &str, arguments: &[&str]) -> Run {
    use std::os::unix::fs::PermissionsExt;
    let script = r#"
        count() { echo "noise bake answers: {\"Ok\":{\"VGPRs\":$1,\"Spilled VGPRs\":0}}"; }
        echo 'bake answers: {"Ok":"Stand-in 1"}'
        while read -r module; do case $module in CASES *) count 8;; esac; done"#;
    project.write("driver", format!("#!/bin/sh{}", script.replace("CASES", cases)));
    std::fs::set_permissions(project.path("driver"), std::fs::Permissions::from_mode(0o755))
        .unwrap();
    Run::of(project.command(arguments).env("BAKE_GPU_RUNNER", project.path("driver")))
}

/// A pattern of the shell's for the modules that hold this number.
#[cfg(unix)]
pub fn holding(number: f32) -> String {
    format!("*{}*", hex::encode(number.to_le_bytes()))
}

#[test]
fn the_bytes_are_those_of_the_archive_and_each_is_counted_once() {
    let project = project(CONFIG);
    let report = report(&project, &[]);
    project.run(&["pack", "-o", "a.pak"]).exits(0);
    assert_eq!(report["bytes"], project.read("a.pak").len());
    assert_eq!(report["outputs"], 14);
    let targets = ["spirv", "msl"].map(|it| report["target_bytes"][it].as_f64().unwrap());
    let variants = sum(&report, 0, "bytes") + sum(&report, 1, "bytes");
    assert_eq!(variants, targets[0] + targets[1]);
    assert!(0.0 < variants && variants < report["bytes"].as_f64().unwrap());

    assert_eq!(
        each(&report, 0, "/choices"),
        json!([[0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 1]])
    );
    assert_eq!(each(&report, 0, "/duplicate"), json!([null, null, null, true, true, true]));
    assert_eq!(each(&report, 0, "/bytes").as_array().unwrap()[3..], [0, 0, 0]);
    assert_eq!(report["entries"][0]["idle_axes"], json!(["IDLE"]));
    let size = |target| project.library().find("b.frag", "main", &[], target).unwrap().code().len();
    assert_eq!(each(&report, 1, "/code"), json!([size(Target::Spirv) + size(Target::Msl)]));
}

#[test]
fn a_warm_bake_gives_the_times_of_the_cold_one_and_shared_work_counts_once() {
    let project = project(CONFIG);
    let cold = report(&project, &[]);
    let warm = project.json(&["report", "-o", "r.html"]);
    assert_eq!(warm.counts(), [0, 14, 0, 0]);
    assert_eq!([&data(&project), &warm.lines()[0]], [&cold; 2]);

    let times = Vec::from_iter((0..6).map(|at| each(&cold, 0, "/seconds")[at].as_f64().unwrap()));
    assert!(times[..3].iter().all(|&time| time > 0.0) && times[3..] == [0.0; 3], "{times:?}");
    let shown = project.json(&["show", "b.frag", "--profile=release"]).lines();
    let seconds = shown[0]["slowest"][0]["seconds"].as_f64().unwrap();
    assert!((sum(&cold, 1, "seconds") / seconds - 1.0).abs() < 1e-4);
}

#[test]
fn logs_mark_the_unused_variants_and_a_huge_shader_has_only_the_logged_ones() {
    let axes = String::from_iter((0..40).map(|at| format!("variants.A{at} = [0, 1]\n")));
    let project = project(&format!("{CONFIG}defines.LEVEL = 1\n{axes}"));
    let line = |first: &str| {
        let value = |at| (format!("A{at}"), json!(if at == 39 { first } else { "0" }));
        json!({ "name": "b.frag", "entry": "main", "variant": Value::from_iter((0..40).map(value)) })
    };
    let level = json!({ "name": "a.frag", "entry": "main", "variant": { "LEVEL": "2" } });
    project.write("log", format!("{level}\n{}\n{}\n", line("0"), line("1")));
    let report = report(&project, &["--used=log"]);
    assert_eq!(each(&report, 0, "/unused"), json!([true, null, true, true, null, true]));
    assert_eq!(each(&report, 1, "/choices/39"), json!([0, 1]));
    assert_eq!([&report["entries"][0]["partial"], &report["entries"][1]["partial"]], [false, true]);
    // These two agree, and others might not.
    assert_eq!(report["entries"][1]["idle_axes"], json!([]));
    project.run(&["pack", "-o", "a.pak", "--used=log"]).exits(0);
    assert_eq!(report["shipped_bytes"], project.read("a.pak").len());
}

#[test]
fn a_base_shows_what_was_added_changed_and_removed() {
    let project = project(CONFIG);
    project.run(&["pack", "-o", "old.pak"]).exits(0);
    let before = report(&project, &["--base=old.pak"]);
    assert_eq!(each(&before, 0, "/change"), json!(vec![Value::Null; 6]));

    let config = CONFIG.replace("[1, 2, 3], IDLE = [0, 1]", "[2, 1, 4], NEW = [0]");
    project.write("bake.toml", config.replace("path = 'b.frag'", "path = 'b.frag'\nname = 'c'"));
    let longer = "#if LEVEL == 2\n#define MORE * sin(gl_FragCoord.x)\n#else\n#define MORE\n#endif";
    project.write("a.frag", fragment(longer, "LEVEL + 0.25 MORE"));
    let after = report(&project, &["--base=old.pak"]);
    let bytes = project.read("old.pak").len() as i64;
    let growth = after["bytes"].as_i64().unwrap() - bytes;
    assert_eq!(
        after["base"],
        json!({ "files": ["old.pak"], "targets": ["spirv", "msl"], "bytes": bytes, "growth": growth })
    );
    assert_eq!(each(&after, 0, "/change"), json!(["changed", null, "added"]));
    let code = |report, at: usize| each(report, 0, "/code")[at].as_i64().unwrap();
    let growth = code(&after, 0) - code(&before, 1);
    assert!(growth > 0);
    assert_eq!(each(&after, 0, "/code_growth"), json!([growth, null, code(&after, 2)]));
    assert_eq!(after["entries"][0]["removed"]["variants"], 4);
    assert_eq!(each(&after, 1, "/change"), json!(["added"]));
    assert_eq!(after["entries"][2]["name"], "b.frag");
    assert_eq!(after["entries"][2]["removed"]["code"], each(&before, 1, "/code")[0]);
}

fn assert_unchanged(report: &Value, targets: &[&str]) {
    assert_eq!(
        [&report["base"]["growth"], &report["base"]["targets"]],
        [&json!(0), &json!(targets)]
    );
    for entry in report["entries"].as_array().unwrap() {
        let variants = entry["variants"].as_array().unwrap();
        assert!(entry["removed"].is_null(), "{entry}");
        assert!(variants.iter().all(|it| it["change"].is_null()), "{entry}");
    }
}

#[test]
fn an_unchanged_project_has_not_grown_whatever_the_targets_patches_and_demand() {
    let project = project(CONFIG);
    project.run(&["pack", "-o", "old.pak"]).exits(0);
    project.run(&["pack", "-o", "spirv.pak", "--target=spirv"]).exits(0);
    assert_unchanged(&report(&project, &["--base=old.pak", "--target=msl"]), &["msl"]);
    assert_unchanged(&report(&project, &["--base=spirv.pak"]), &["spirv"]);
    assert_unchanged(&report(&project, &["--base=spirv.pak", "--target=msl"]), &[]);
    assert_unchanged(&report(&project, &["--base=old.pak", "--on-demand"]), &["spirv", "msl"]);

    project.write("a.frag", fragment("", "LEVEL + 0.75"));
    project.run(&["pack", "-o", "patch.pak", "--base=old.pak"]).exits(0);
    assert_unchanged(&report(&project, &["--base=old.pak", "--base=patch.pak"]), &["spirv", "msl"]);

    // Two variants lose their value, and one is excluded.
    let fewer = "[1, 2], IDLE = [0, 1] }\nexclude = [{ LEVEL = 2, IDLE = 1 }]";
    project.write("bake.toml", CONFIG.replace("[1, 2, 3], IDLE = [0, 1] }", fewer));
    let after = report(&project, &["--base=old.pak", "--on-demand"]);
    assert_eq!(after["entries"][0]["removed"]["variants"], 3);
}

#[test]
fn a_change_to_the_reflection_alone_is_a_change() {
    let project = project("targets = ['spirv']\n[[shader]]\npath = 'b.frag'");
    let source =
        |name| fragment(&format!("layout(binding = 0) uniform U {{ float {name}; }};"), name);
    project.write("b.frag", source("one")).run(&["pack", "-o", "old.pak"]).exits(0);
    let after = report(project.write("b.frag", source("two")), &["--base=old.pak"]);
    assert_eq!(each(&after, 0, "/change"), json!(["changed"]));
    let old = bake_cache::Library::open(project.path("old.pak")).unwrap();
    let old = old.find("b.frag", "main", &[], Target::Spirv).unwrap();
    assert_eq!(old.code(), project.spirv("b.frag", &[]).code());
}

#[test]
fn an_axis_is_not_idle_if_an_exclusion_or_another_target_hides_what_it_does() {
    let config = "targets = ['spirv', 'msl']\nmsl.defines.METAL = 1\n[[shader]]\npath = 'a.frag'
        variants = { LIGHTS = [0, 1], SHADOWS = [0, 1], IDLE = [0, 1] }\n";
    let project = project(config);
    let idle = |report: &Value| report["entries"][0]["idle_axes"].clone();
    for shadows in [0, 1] {
        let exclude = format!("exclude = [{{ LIGHTS = 0, SHADOWS = {shadows} }}]");
        project.write("bake.toml", format!("{config}{exclude}"));
        project.write("a.frag", fragment("", &format!("LIGHTS == 1 && SHADOWS == {shadows}")));
        assert_eq!(idle(&report(&project, &[])), json!(["IDLE"]));
        assert_eq!(idle(&project.json(&["show"]).lines()[0]), json!(["IDLE"]));
    }
    project.write("a.frag", fragment("#ifndef METAL\n#define METAL 0\n#endif", "METAL * IDLE"));
    assert_eq!(idle(&report(&project, &["--target=spirv"])), json!([]));
    let shown = project.run(&["show", "--target=spirv"]).stdout;
    assert!(shown.contains("IDLE changes nothing in a.frag on spirv; "), "{shown}");
}

#[test]
fn names_stay_inside_the_data_and_the_policy_allows_only_the_pages_own_code() {
    let name = "</script><!--<script> \"DATA\" POLICY /* SCRIPT */ ' \\ &lt; \u{2028}";
    let project = project(&format!("{CONFIG}name = {}\nvariants.V = ['</SCRIPT >']", json!(name)));
    let report = report(&project, &[]);
    assert_eq!(report["entries"][1]["name"], name);
    assert_eq!(report["entries"][1]["axes"][0]["values"], json!(["</SCRIPT >"]));

    let page = project.text("r.html");
    assert!(!between(&page, r#"type="application/json">"#, "</script").contains('<'));
    let policy = between(&page, r#"Content-Security-Policy" content=""#, "\"");
    let script = between(&page, r#"<script type="module">"#, "</script>");
    let hash = |text| BASE64_STANDARD.encode(Sha256::digest(text));
    let (own, style) = (hash(script), hash(between(&page, "<style>", "</style>")));
    let start =
        format!("default-src 'none'; script-src 'sha256-{own}'; style-src 'sha256-{style}';");
    assert!(policy.starts_with(&start), "{policy}");
    assert!(script.lines().all(|line| !line.ends_with(".js\";") && !line.contains("<!--")));
}

#[test]
fn only_a_report_is_overwritten_and_a_failed_bake_writes_none() {
    let project = project(CONFIG);
    project.write("index.html", "<!doctype html>\n<title>Mine</title>");
    project
        .run(&["report", "-o", "index.html"])
        .exits(2)
        .says("it is not a report that bake wrote");
    project
        .run(&["report", "-o", "r.html", "--base=none.pak"])
        .exits(1)
        .says("no archive none.pak");
    project.write("b.frag", "=");
    project.run(&["report", "-o", "r.html"]).exits(1).says("r.html was not written");
    assert!(!project.path("r.html").exists());
}

#[test]
fn without_a_fitting_driver_nothing_is_baked() {
    let project = project(CONFIG);
    let run = project.run(&["report", "-o", "r.html", "--gpu=no such device"]);
    run.exits(1).says("`--gpu` cannot measure").says("VK_KHR_pipeline_executable_properties");
    assert!(!project.path("r.html").exists() && !project.path(".bake").exists());
}

#[cfg(unix)]
#[test]
fn a_driver_that_crashes_or_hangs_costs_one_module() {
    let project = project(CONFIG);
    project.run(&["pack", "-o", "old.pak"]).exits(0);
    project.write("b.frag", fragment("", "0.875"));
    project.run(&["--profile=release"]).exits(0);
    let [crashes, hangs, grew] = [1.25, 2.25, 0.875].map(holding);
    let cases = format!("{crashes}) echo oops; kill -KILL $$;; {hangs}) ;; {grew}) count 24;;");
    let arguments = ["report", "-o", "r.html", "--gpu", "--timeout=3", "-j1", "--base=old.pak"];
    with_driver(&project, &cases, &arguments).exits(0).says("LEVEL=1 IDLE=0 was not measured");
    let report = data(&project);
    assert_eq!(each(&report, 0, "/gpu/registers"), json!([null, null, 8, null, null, 8]));
    let faults = each(&report, 0, "/gpu_error");
    assert!(faults[0].as_str().unwrap().ends_with("SIGKILL)); it printed: oops"), "{faults}");
    assert_eq!(faults[1], "the driver was stopped after 3 s");
    assert_eq!(each(&report, 1, "/register_growth"), json!([16]));
    assert_eq!(each(&report, 1, "/gpu/instructions"), json!([null]));
    assert_eq!(report["gpu"]["device"], "Stand-in 1");
    assert_eq!(report["gpu"]["names"]["registers"], "VGPRs");
}

#[test]
fn the_stages_that_are_made_up_for_the_driver_are_valid() {
    let Some(tools) = bake_judges::spirv_tools() else { return };
    let project = Project::from_folder("../tools/judges/report/game", "");
    project.run(&["build", "--target=spirv", "terrain/*", "outline", "culling"]).exits(0);
    for (name, count) in
        [("terrain/hull", 2), ("terrain/domain", 2), ("outline", 1), ("culling", 1)]
    {
        let shader = bake_gpu::Shader::read(project.spirv(name, &[]).code()).unwrap();
        assert_eq!(shader.partners().count(), count);
        for words in shader.partners() {
            let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
            tools.validate(&bytes).unwrap();
        }
    }
}
