//! The budgets of `bake.toml`.

use serde_json::json;

use crate::project::{Project, Run};
use crate::report::{CONFIG, project, report, sum};

const PACK: [&str; 5] = ["pack", "-o", "a.pak", "--rust", "keys.rs"];

/// The project's budget is on line 1, and that of `a.frag` on line 5.
fn config(of_project: &str, of_shader: &str) -> String {
    let config = CONFIG.replace("'a.frag'\n", &format!("'a.frag'\nbudget = {{ {of_shader} }}\n"));
    format!("budget = {{ {of_project} }}\n{config}")
}

/// Says whether the files were written, and removes them.
fn has_written(project: &Project) -> bool {
    let files = ["a.pak", "keys.rs"].map(|it| std::fs::remove_file(project.path(it)).is_ok());
    assert_eq!(files[0], files[1]);
    files[0]
}

fn pack(project: &Project, config: String, more: &[&str]) -> Run {
    let run = project.write("bake.toml", config).run(&[&PACK, more].concat());
    assert_eq!(has_written(project), run.status == 0, "{}", run.stderr);
    run
}

#[test]
fn variants_are_counted_as_they_ship() {
    let project = project(CONFIG);
    pack(&project, config("variants = 7", "variants = 6"), &[]).exits(0);
    let over = || config("variants = 6", "variants = 4");
    let run = pack(&project, over(), &[]);
    run.exits(1).says("the archive has 7 variants, which is 1 over its budget of 6");
    run.says("bake.toml:1:").says("a.frag:main (6), b.frag:main (1)");
    run.says("`a.frag` has 6 variants, which is 2 over its budget of 4").says("bake.toml:5:");
    project.run(&["build"]).exits(0);

    project.write("log", r#"{"name":"a.frag","entry":"main","variant":{"IDLE":"0"}}"#);
    pack(&project, over(), &["--used=log"]).exits(0);
    let budget = |shader, limit, line| json!({ "kind": "variants", "shader": shader, "limit": limit, "actual": 3, "file": "bake.toml", "line": line });
    let expected = json!([budget(None, 6, 1), budget(Some("a.frag"), 4, 5)]);
    assert_eq!(report(&project, &["--used=log"])["budgets"], expected);
}

#[test]
fn sizes_hold_to_the_byte_and_for_a_patch_too() {
    let project = project(CONFIG);
    project.run(&["pack", "-o", "old.pak"]).exits(0);
    let (whole, own) =
        (project.read("old.pak").len(), sum(&report(&project, &[]), 0, "bytes") as usize);
    let sizes = |whole, own| config(&format!("size = '{whole} B'"), &format!("size = '{own} B'"));
    for more in [&[][..], &["--base=old.pak"]] {
        pack(&project, sizes(whole, own), more).exits(0);
        pack(&project, sizes(whole - 1, own), more).says("the archive takes").says("1 B over");
        pack(&project, sizes(whole, own - 1), more).says("`a.frag` takes").says("bake.toml:5:");
    }
}

#[test]
fn blocks_that_share_a_name_share_a_budget() {
    let project = project(CONFIG);
    project.write(
        "two.hlsl",
        "[numthreads(1, 1, 1)] void one() {}\n[numthreads(2, 1, 1)] void two() {}",
    );
    let block =
        |entry| format!("[[shader]]\nname = 's'\npath = 'two.hlsl'\nentries.{entry} = 'compute'\n");
    let config = |most| {
        format!("targets = ['spirv']\n{}budget.variants = {most}\n{}", block("one"), block("two"))
    };
    let Some(dxc) = bake_judges::dxc() else { return };
    let pack = |most| {
        Run::of(project.write("bake.toml", config(most)).command(&PACK).env("BAKE_DXC", &dxc))
    };
    pack(1).exits(1).says("`s` has 2 variants").says("s:one (1), s:two (1)");
    pack(2).exits(0);
}

#[test]
fn an_archive_with_no_code_keeps_its_budget_too() {
    let project = project(CONFIG);
    let layouts = "layout(points) in;\nlayout(points, max_vertices = 1) out;";
    project.write("g.geom", format!("#version 450\n{layouts}\nvoid main() {{ EmitVertex(); }}"));
    let shader = "targets = ['msl']\nunsupported = 'skip'\n[[shader]]\npath = 'g.geom'";
    let config = |size| format!("budget.size = '{size}'\n{shader}");
    pack(&project, config("1 KiB"), &[]).exits(0);
    pack(&project, config("1 B"), &[]).exits(1).says("over its budget of 1 B");
}

#[test]
fn a_settings_block_gives_each_shader_a_budget_and_an_import_has_its_own_lines() {
    let project = project("import = ['more.toml']");
    project
        .write("more.toml", format!("{CONFIG}[[settings]]\npath = '*.frag'\nbudget.variants = 1"));
    let run = project.json(&PACK);
    let errors = run.exits(1).messages("error");
    assert_eq!(errors.len(), 1);
    assert!(errors[0]["message"].as_str().unwrap().starts_with("`a.frag` has 6"));
    assert_eq!(
        [&errors[0]["file"], &errors[0]["location"]["line"]],
        [&json!("more.toml"), &json!(9)]
    );

    project.write("more.toml", format!("budget.variants = 1\n{CONFIG}"));
    project.run(&PACK).exits(2).says("an imported file cannot have `budget`");
}

#[test]
fn registers_that_no_driver_can_count_fail_unless_they_are_skipped() {
    let project = project(CONFIG);
    let config = || config("gpu = 'no such device'", "registers = 64");
    pack(&project, config(), &[]).exits(1).says("cannot be checked").says("bake.toml:5:");
    pack(&project, config(), &["--skip-register-budgets"]).exits(0).says("were not checked");
    assert_eq!(report(&project, &[])["budgets"][0]["actual"], json!(null));
}

#[cfg(unix)]
#[test]
fn every_variant_keeps_its_shaders_budget_for_registers_or_else_the_projects() {
    use crate::report::{holding, with_driver};
    let project = project(CONFIG);
    let pack = |config: String, third: &str| {
        let cases = format!("{}) {third};;", holding(3.25));
        let run = with_driver(project.write("bake.toml", config), &cases, &PACK);
        assert_eq!(has_written(&project), run.status == 0, "{}", run.stderr);
        run
    };
    pack(config("registers = 8", "registers = 40"), "count 40").exits(0);
    let run = pack(config("registers = 7", "registers = 39"), "count 40");
    run.says("a.frag:main LEVEL=3 IDLE=0 takes 40 registers on Stand-in 1, and its budget is 39");
    run.says("also over it: a.frag:main LEVEL=3 IDLE=1 (40)").says("b.frag:main takes 8");

    let generous = || config("registers = 99", "");
    pack(generous(), "exit 3").exits(1).says("LEVEL=3 IDLE=0 and 1 more cannot be counted");
    pack(generous(), r#"echo 'bake answers: {"Ok":{}}'"#).exits(1).says("does not count them");
    pack(generous().replace("'spirv', ", ""), "count 1").exits(1).says("it has no SPIR-V");
}
