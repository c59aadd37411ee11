//! `bake init --from`, on ShaderMake's configs.

use bake_cache::Target;

use crate::project::{Project, Run, holds};

const SOURCE: &str = "#include <knob.h>\nTexture2D t : register(t1);\n\
    #ifndef B\n#define B 0\n#endif\n\
    float4 main() : SV_Target { return t[uint2(0, 0)] * float(KNOB + A + B + GLOBAL); }\n\
    float4 other() : SV_Target { return 1; }";

fn project(config: &str) -> Project {
    let project = Project::empty();
    project
        .write("s/list.cfg", config)
        .write("s/post/x.hlsl", SOURCE)
        .write("inc/knob.h", "#define KNOB 100");
    project
}

fn convert(project: &Project, more: &[&str]) -> Run {
    project.run(&[&["init", "--from", "s/list.cfg", "-D", "GLOBAL=20", "-Iinc"], more].concat())
}

fn outputs(project: &Project) -> Vec<String> {
    println!("{}", project.text("bake.toml"));
    project.run(&[]).exits(0);
    let library = project.library();
    library
        .outputs()
        .filter(|it| it.target == Target::Spirv)
        .map(|it| format!("{}:{} {:?}", it.name, it.entry, it.variant).replace('"', ""))
        .collect()
}

#[test]
fn every_permutation_is_baked_under_shadermakes_name_and_no_other() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = project(
        "\u{feff}// A comment.\r\npost\\x.hlsl -T ps -E {main,other} -D A={1,2}\r\n\
         post/x.hlsl -T ps -D A=2 -D B=5\n\
         #ifdef ON\npost/x.hlsl -T ps -D A=7 -o flat -s _7\n#else\nabsent.hlsl -T ps\n#endif\n",
    );
    convert(&project, &["-D", "ON"]).exits(0);
    assert_eq!(
        outputs(&project),
        [
            "flat/x_7:main []",
            "post/x:main [(A, 1), (B, 0)]",
            "post/x:main [(A, 2), (B, 0)]",
            "post/x:main [(A, 2), (B, 5)]",
            "post/x_other:other [(A, 1)]",
            "post/x_other:other [(A, 2)]"
        ]
    );
    assert!(holds(&project.spirv("post/x", &[("A", "2"), ("B", "5")]), 127.0));
    assert_eq!(project.spirv("flat/x_7", &[]).reflection().resources[0].binding, 201);
}

#[test]
fn every_kind_of_line_end_ends_a_line() {
    let Some(_) = bake_judges::dxc() else { return };
    for end in ["\n", "\r\n", "\r"] {
        let lines = ["post/x.hlsl -T ps -D A=1", "// Blur", "post/x.hlsl -T ps -D A=1 -E other"];
        let project = project(&lines.join(end));
        convert(&project, &[]).exits(0);
        assert_eq!(outputs(&project), ["post/x:main []", "post/x_other:other []"], "{end:?}");
    }
}

#[test]
fn an_unset_macro_and_a_zero_stay_two_shaders() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = project("post/x.hlsl -T ps -D A=1\npost/x.hlsl -T ps -D A=1 -D B=0");
    convert(&project, &[]).exits(0).says("one is `post/x.2`");
    assert_eq!(outputs(&project), ["post/x:main []", "post/x.2:main []"]);
}

#[test]
fn options_are_carried_over_or_named() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = project(
        "post/x.hlsl -T ps -D A=1 -O1 -m 6_99 -D F(x)=x\n#ifdef GLOBAL\nabsent.hlsl -T ps\n#endif",
    );
    let options =
        ["-p", "SPIRV", "--tRegShift", "7", "--WX", "--novel", "3", "-X", "-fvk-s-shift 1 0"];
    let run = convert(&project, &[&options[..], &["--message-format", "short"]].concat());
    for lost in ["--WX", "--novel 3", "-fvk-s-shift 1 0", "-O1", "-m 6_99", "-D F(x)=x"] {
        run.exits(0).says(&format!("bake: warning: `{lost}` was not carried over"));
    }
    assert_eq!(project.bake(), [0, 1, 0, 0]);
    let shader = project.library().find("post/x", "main", &[], Target::Spirv).unwrap();
    assert_eq!(shader.reflection().resources[0].binding, 8);
}

#[test]
fn a_bad_line_is_shown_and_nothing_is_written() {
    let huge = format!("x.hlsl -T ps{}", " -D A={0,1}".repeat(40));
    for (line, complaint) in [
        ("x.hlsl", "has no profile"),
        ("x.hlsl -T zs", "unknown profile `zs`"),
        ("x.hlsl -T ps -D A={0,1", "has no `}`"),
        ("x.hlsl -T", "needs a value"),
        ("#endif", "no `#if` is open"),
        ("#if 1", "has no `#endif`"),
        (&huge, "more than 262144 permutations"),
    ] {
        let project = project(&format!("\n{line}"));
        convert(&project, &[]).exits(2).says(complaint).says("list.cfg:2:1");
        assert!(!project.path("bake.toml").exists());
    }
}
