//! HLSL stages whose names say that they belong together.

use crate::project::Project;

fn pair(read: &str) -> Project {
    let project = Project::new("targets = ['spirv']\n[[shader]]\npath = '*.hlsl'");
    project.write(
        "a_vs.hlsl",
        "struct Out { float4 p : SV_Position; float4 n : NORMAL; float4 c : COLOR; };\n\
         Out main() { Out o; o.p = 1; o.n = 2; o.c = 3; return o; }",
    );
    project
        .write("a_ps.hlsl", format!("float4 main(float4 v : {read}) : SV_Target {{ return v; }}"));
    project
}

#[test]
fn a_pair_that_does_not_fit_is_named_by_every_bake() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = pair("COLOR");
    for _ in 0..2 {
        project.run(&[]).exits(0).says("reads COLOR").says("at location 1").says("[[pipeline]]");
    }
    project.run(&["--deny-warnings"]).exits(1);
    pair("NORMAL").run(&["--deny-warnings"]).exits(0);
}

#[test]
fn init_links_the_pair() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = pair("COLOR");
    std::fs::remove_file(project.path("bake.toml")).unwrap();
    project.run(&["init"]).exits(0);
    project.run(&["--deny-warnings"]).exits(0);
    let [writer, reader] = ["a_vs.hlsl", "a_ps.hlsl"].map(|name| project.spirv(name, &[]));
    let colour = |varyings: &[bake_interface::Varying]| {
        let is_colour = |it: &&bake_interface::Varying| {
            it.semantic.as_ref().is_some_and(|name| name.starts_with("COLOR"))
        };
        varyings.iter().find(is_colour).and_then(|it| it.location).unwrap()
    };
    assert_eq!(colour(&writer.reflection().outputs), colour(&reader.reflection().inputs));
}
