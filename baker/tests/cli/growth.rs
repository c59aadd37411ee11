//! Large inputs bake rightly and in little memory, or are refused. The benchmark has the times.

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

/// Variants that differ only in their resources are linked together, and keep their own warnings.
#[test]
fn linked_stages_whose_axes_each_add_a_resource() {
    let stage = |letter: char, first: usize, kind: &str, read: &str| {
        let each = |line: &dyn Fn(usize) -> String| {
            String::from_iter(
                (0..5).map(|at| format!("#ifdef {letter}{at}\n{}\n#endif\n", line(at))),
            )
        };
        let declared = each(&|at| {
            format!(
                "layout(binding = {}) uniform {};",
                first + at,
                kind.replace('@', &at.to_string())
            )
        });
        let reads = each(&|at| format!("a += {};", read.replace('@', &at.to_string())));
        let axes =
            String::from_iter((0..5).map(|at| format!("variants.{letter}{at} = [false, true]\n")));
        (format!("{declared}vec4 f() {{ vec4 a = vec4(1);\n{reads}return a; }}\n"), axes)
    };
    let (vertex, own) = stage('A', 0, "U@ { vec4 u@; }", "u@");
    let (function, axes) = stage('B', 4, "sampler2D t@", "texture(t@, a.xy)");
    let project = Project::new(&format!(
        "{FRAGMENTS}{axes}[[shader]]\npath = 'a.vert'\n{own}[[pipeline]]\nshaders = ['a.vert', 'a.frag']"
    ));
    project.write("a.vert", format!("#version 450\n{vertex}void main() {{ gl_Position = f(); }}"));
    let run = project.write("a.frag", fragment(&function, "f()")).json(&[]);
    assert_eq!(run.counts(), [64, 0, 0, 0]);
    let [warning] = &run.messages("warning")[..] else { panic!("{}", run.stdout) };
    assert!(warning["message"].to_string().contains("both at set 0, binding 4"));
    assert_eq!(warning["affected"][0]["variants"], 16);
}

/// They share one walk of the folder, and one listing for the headers' letter case.
#[test]
fn hundreds_of_globs_and_of_includes_in_the_wrong_case() {
    let project = Project::empty();
    let mut config = String::from("targets = ['spirv']\n");
    for at in 0..300 {
        config += &format!("[[shader]]\npath = 's/{at}.{{frag,vert}}'\n");
        project.write(&format!("s/{at}.frag"), fragment(&format!("#include \"i/h{at}.h\""), "K"));
        project.write(&format!("s/I/H{at}.h"), format!("#define K {}.5", at % 7));
    }
    assert_eq!(project.write("bake.toml", config).bake(), [7, 293, 0, 0]);
    for at in 0..300 {
        assert!(holds(&project.spirv(&format!("s/{at}.frag"), &[]), (at % 7) as f32 + 0.5), "{at}");
    }
}
