//! Settings by glob, shared axes, profiles, `-D`, `bake build NAME` and `include_once`.

use bake_cache::Target;

use crate::project::{Project, files_in, fragment, holds};

/// Its shaders write `VALUE`, which is 0.25 unless it is defined.
fn project(config: &str) -> Project {
    let project = Project::new(&format!("targets = ['spirv']\n{config}"));
    let source = fragment("#ifndef VALUE\n#define VALUE 0.25\n#endif", "VALUE");
    for file in ["a.frag", "post/b.frag", "post/c.frag"] {
        project.write(file, &source);
    }
    project
}

const ALL: &str = "[[shader]]\npath = '**/*.frag'\n";

#[track_caller]
fn assert_values(project: &Project, values: [f32; 3]) {
    for (name, value) in ["a.frag", "post/b.frag", "post/c.frag"].into_iter().zip(values) {
        assert!(holds(&project.spirv(name, &[]), value), "{name} lacks {value}");
    }
}

fn outputs(project: &Project) -> Vec<String> {
    project.run(&["export", "out", "--no-json", "--pattern", "{name}.{variant}"]).exits(0);
    files_in(&project.path("out"))
}

#[test]
fn blocks_apply_in_the_order_written() {
    let settings = |path, value| format!("[[settings]]\npath = {path}\ndefines.VALUE = {value}\n");
    let (post, c) = (settings("'post/*'", 0.5), settings("['post/c.frag']", 0.75));
    let own = format!("{ALL}defines.VALUE = 1.5\n");
    for (config, values) in [
        (format!("{ALL}{post}{c}"), [0.25, 0.5, 0.75]),
        (format!("{ALL}{c}{post}"), [0.25, 0.5, 0.5]),
        (format!("{post}{own}{c}"), [1.5, 1.5, 0.75]),
        (format!("{ALL}{post}except = '**/b.*'"), [0.25, 0.25, 0.5]),
    ] {
        let project = project(&config);
        project.run(&[]).exits(0);
        assert_values(&project, values);
    }
}

#[test]
fn settings_add_to_the_arguments_and_a_shader_replaces_the_projects() {
    let project = Project::new(
        "targets = ['spirv']\nhlsl.args = ['-DA=1']\n[[shader]]\npath = 'a_ps.hlsl'\n\
         [[shader]]\npath = 'b_ps.hlsl'\nhlsl.args = ['-DA=3']\n[[settings]]\npath = '*'\nhlsl.args = ['-DB=0.5']",
    );
    let Some(_) = bake_judges::dxc() else { return };
    let source = "float4 main() : SV_Target { return A + B; }";
    project.write("a_ps.hlsl", source).write("b_ps.hlsl", source).run(&[]).exits(0);
    assert!(holds(&project.spirv("a_ps.hlsl", &[]), 1.5));
    assert!(holds(&project.spirv("b_ps.hlsl", &[]), 3.5));
}

#[test]
fn a_stage_for_many_files_leaves_listed_entry_points_alone() {
    let project = project(&format!(
        "{ALL}entries.main = 'fragment'\n[[shader]]\npath = 'd.glsl'\n[[settings]]\npath = '**'\nstage = 'compute'"
    ));
    project.write("d.glsl", "#version 450\nvoid main() {}").run(&[]).exits(0);
    assert_values(&project, [0.25; 3]);
}

#[test]
fn a_path_may_be_a_list_with_exceptions() {
    let config = "[[shader]]\npath = ['post/*', '**/*.frag']\nexcept = 'post/{c,d}.frag'";
    assert_eq!(outputs(&project(config)), ["a.frag", "post/b.frag"]);
}

#[test]
fn shared_axes_and_rules_give_just_these_variants() {
    let project = project(&format!(
        "axes = {{ SHADOWS = [false, true], LIGHTS = [0, 1, 2] }}\n{ALL}except = 'post/c.frag'\naxes = ['SHADOWS']\n\
         [[settings]]\npath = 'post/*'\naxes = ['LIGHTS']\n\
         [[settings]]\npath = '**'\nexclude = [{{ SHADOWS = true, unless = {{ LIGHTS = [1, 2] }} }}, {{ LIGHTS = 2, SHADOWS = false }}]"
    ));
    let b = |shadows, lights| format!("post/b.frag.SHADOWS={shadows}.LIGHTS={lights}");
    let expected = ["a.frag.SHADOWS=0", "a.frag.SHADOWS=1", &b(0, 0), &b(0, 1), &b(1, 1), &b(1, 2)];
    assert_eq!(outputs(&project), expected);
}

#[test]
fn mistakes_point_at_their_lines() {
    for (more, words) in [
        ("[[settings]]\npath = 'psot/*'", "matches no shader's file"),
        ("except = 'post'", "`post` is no file"),
        ("except = 'post/[b'", "unclosed character class"),
        ("except = '**'", "leaves no file"),
        ("axes = ['FOG']", "no axis `FOG` under `[axes]`"),
        ("[[settings]]\npath = '*'\nexclude = [{ FOG = 1 }]", "has no axis `FOG`"),
        ("variants.A = [1]\nexclude = [{ A = 1, unless = { A = 2 } }]", "`A` has no value 2"),
        ("switches.PASS = ['A=2']", "not the name of a macro"),
        ("[profile.a]\ninherits = 'relaese'", "did you mean `release`?"),
        ("[profile.dev]\ninherits = 'dev'", "inherits itself"),
    ] {
        let line = format!("bake.toml:{}:", 3 + more.lines().count());
        project(&format!("{ALL}{more}")).run(&[]).exits(2).says(words).says(&line);
    }
}

#[test]
fn blocks_that_do_not_fit_each_other_fail_only_their_shaders() {
    let config =
        format!("{ALL}variants.A = [1]\n[[settings]]\npath = '*'\nexclude = [{{ A = 1 }}]");
    let project = project(&config);
    project.run(&[]).exits(1).says("leaves no variant").says("bake.toml:7:");
    assert_eq!(project.bake(), [0, 2, 1, 0]);
}

#[test]
fn a_switch_defines_the_macros_that_its_value_names() {
    let project = project(
        "defines.WET = 1\n[[shader]]\npath = 'a.frag'\nswitches.KIND = ['', 'WET', 'WET  COAT']",
    );
    let source = "#if defined(COAT)\n#define VALUE WET * 0.75\n#elif defined(WET)\n#define VALUE 0.5\n\
        #else\n#define VALUE 0.25\n#endif";
    project.write("a.frag", fragment(source, "VALUE"));
    project.run(&["export", "out", "--no-json", "--pattern", "a_{variant:KIND}.cso"]).exits(0);
    assert_eq!(files_in(&project.path("out")), ["a.cso", "a_WET.cso", "a_WET_COAT.cso"]);
    let shown = project.run(&["show", "a.frag", "--variant", "KIND=WET", "--preprocessed"]);
    assert!(shown.exits(0).stdout.contains("0.5"), "{}", shown.stdout);
    for (kind, value) in [("", 0.25), ("WET", 0.5), ("WET_COAT", 0.75)] {
        assert!(holds(&project.spirv("a.frag", &[("KIND", kind)]), value), "{kind}");
    }
}

#[test]
fn a_profile_inherits_and_defines() {
    let project = project(&format!(
        "defines.VALUE = 0.5\n{ALL}[[settings]]\npath = 'a.frag'\ndefines.VALUE = 1.5\n\
         [profile.ship]\ninherits = 'release'\ndefines.VALUE = 0.75\n\
         [profile.demo]\ninherits = 'ship'\n[profile.plain]\ndefines.VALUE = false"
    ));
    let has_names = || project.spirv("a.frag", &[]).code().windows(6).any(|it| it == b"colour");
    for (profile, value, keeps_names) in
        [("dev", 0.5, true), ("demo", 0.75, false), ("plain", 0.25, true), ("release", 0.5, false)]
    {
        project.run(&["--profile", profile]).exits(0);
        assert_values(&project, [1.5, value, value]);
        assert_eq!(has_names(), keeps_names, "{profile}");
    }
    project.run(&["--profile", "shpi"]).exits(2).says("did you mean `ship`?");
}

#[test]
fn a_macro_on_the_command_line_wins_for_that_bake_alone() {
    let project = project(&format!("{ALL}defines.VALUE = 0.5\nvariants.FOG = [0]"));
    for (flags, value) in
        [(&[][..], 0.5), (&["-DVALUE=0.75"], 0.75), (&["build", "-D", "VALUE"], 1.0), (&[], 0.5)]
    {
        project.run(flags).exits(0);
        assert_values(&project, [value; 3]);
    }
    project.run(&["-D", "VALUE=HALF", "build", "-D", "HALF=0.75"]).exits(0);
    assert_values(&project, [0.75; 3]);
    project.run(&["-D", "FOG=1"]).exits(2).says("is an axis");
    project.run(&["-D", "A=1\n#error"]).exits(2).says("one line");
    project.run(&["-D", "A B"]).exits(2);
}

#[test]
fn build_by_name_leaves_no_other_shader_stale() {
    let project = project(ALL);
    project.run(&[]).exits(0);
    project.write("a.frag", fragment("", "0.5")).write("post/b.frag", fragment("", "0.75"));
    project
        .run(&["build", "a.frag"])
        .exits(0)
        .says("1 other entry point")
        .says("1 compiled, 0 cached");
    assert!(holds(&project.spirv("a.frag", &[]), 0.5));
    assert!(holds(&project.spirv("post/c.frag", &[]), 0.25));
    assert!(project.library().find("post/b.frag", "main", &[], Target::Spirv).is_err());

    assert_eq!(project.json(&["build", "post/*"]).exits(0).counts(), [1, 1, 0, 0]);
    assert_values(&project, [0.5, 0.75, 0.25]);
    assert_eq!(project.bake(), [0, 3, 0, 0]);
    project.run(&["build", "a.farg"]).exits(2).says("did you mean `a.frag`?");
}

#[test]
fn build_by_name_takes_a_stages_partners_along() {
    let project = project(&format!(
        "{ALL}[[shader]]\npath = 'a.vert'\n[[pipeline]]\nshaders = ['a.vert', 'a.frag']"
    ));
    project.write("a.vert", "#version 450\nvoid main() { gl_Position = vec4(0); }");
    project.write("post/b.frag", "broken");
    assert_eq!(project.json(&["build", "a.vert"]).exits(0).counts(), [2, 0, 0, 0]);
}

#[test]
fn include_once_takes_each_header_once() {
    let shaders = [
        ("a.frag", fragment("@", "value()")),
        ("a_ps.hlsl", "@\nfloat4 main() : SV_Target { return value(); }".into()),
    ];
    // So many headers make bake write them into the text for DXC.
    for ((file, source), more) in shaders.iter().flat_map(|it| [(it, 0), (it, 300)]) {
        if file.ends_with("hlsl") && bake_judges::dxc().is_none() {
            continue;
        }
        let config = format!("targets = ['spirv']\n[[shader]]\npath = '{file}'\n");
        let project = Project::new(&config);
        let mut includes = String::from("#if 0\n#include \"common.h\"\n#endif\n");
        for number in 0..more {
            project.write(&format!("{number}.h"), format!("#include \"{file}\"\n"));
            includes += &format!("#include \"{number}.h\"\n");
        }
        includes += "#include \"lib/lights.h\"\n#include \"common.h\"";
        project.write(file, source.replace('@', &includes));
        project.write("common.h", "float value() { return 0.75; }");
        project.write("lib/lights.h", "#include \"../common.h\"").run(&[]).exits(1);
        project.write("bake.toml", format!("include_once = true\n{config}")).run(&[]).exits(0);
        assert!(holds(&project.spirv(file, &[]), 0.75), "{file} with {more}");
    }
}
