//! Large shaders bake in little memory, or are refused with the cause. The benchmark has the times.

use crate::project::{FRAGMENTS, Project, Run, fragment, holds};

#[test]
fn three_thousand_branches() {
    let steps = (0..3000).map(|at| format!("if (a.x > {at}.5) a = sin(a + gl_FragCoord);\n"));
    let function = format!("vec4 f(vec4 a) {{\n{}return a; }}", String::from_iter(steps));
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment(&function, "f(gl_FragCoord)"));
    project.run(&["--max-memory=400MiB"]).exits(0);
    assert!(holds(&project.spirv("a.frag", &[]), 2999.5));
}

#[test]
fn fifteen_hundred_unrolled_turns() {
    let function = "#extension GL_EXT_control_flow_attributes : require\n\
        layout(binding = 0) uniform sampler2D t;\nvec4 f(vec4 a) {\n\
        [[unroll]] for (int i = 0; i < 1500; i++) a += texture(t, gl_FragCoord.xy + i); return a; }";
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment(function, "f(vec4(0))"));
    project.run(&["--max-memory=400MiB"]).exits(0);
}

#[test]
fn a_table_that_spirv_cannot_list_is_named() {
    let numbers = Vec::from_iter((0..65_533).map(|at| format!("{}.5", at % 16))).join(",\n");
    let glsl = format!("const float TABLE[65533] = float[]({numbers});");
    let hlsl = format!(
        "\nstatic const float TABLE[65533] = {{ {numbers} }};\n\
         float4 main(float v : A) : SV_Target {{ return TABLE[int(v)]; }}"
    );
    let project = Project::empty();
    project.write("a.frag", fragment(&glsl, "TABLE[int(gl_FragCoord.x)]")).write("a_ps.hlsl", hlsl);
    let by_dxc = bake_judges::dxc().map(|_| ("a_ps.hlsl", "dxc"));
    for (file, compiler) in
        [("a.frag", "builtin"), ("a_ps.hlsl", "builtin")].into_iter().chain(by_dxc)
    {
        project.write(
            "bake.toml",
            format!("hlsl.compiler = '{compiler}'\n[[shader]]\npath = '{file}'"),
        );
        let mut command = project.command(&[]);
        let run = Run::of(command.envs(bake_judges::find::dxc().map(|it| ("BAKE_DXC", it))));
        run.exits(1).says("`TABLE` has more than the 65,532").says(&format!("{file}:2:"));
    }
}
