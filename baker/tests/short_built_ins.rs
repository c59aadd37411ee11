//! The program shortens glslang's built-ins, and this test's own process does not. They must agree.
//!
//! It is a program of its own because it links the system's C++ library, which may be too old for the
//! validation layer that other tests load.

#[allow(dead_code)]
#[path = "cli/project.rs"]
mod project;

use std::ffi::OsString;

use serde_json::Value;

use crate::project::{Project, fragment};

const SAMPLER: &str = "layout(binding = 0) uniform sampler2D image;";
const VOTE: &str = "#extension GL_KHR_shader_subgroup_vote : require";

/// What comes before `main`, the colour, and whether that is right. Each has a seldom used name.
const FRAGMENTS: [(&str, &str, bool); 24] = [
    ("layout(binding = 0) uniform isampler1DArray rows;", "texture(rows, vec2(0))", true),
    ("layout(binding = 0, r32f) uniform image1D row;", "imageLoad(row, 0) + imageSize(row)", true),
    (
        "layout(binding = 0) uniform texture1D row; layout(binding = 1) uniform samplerShadow s;",
        "textureLod(sampler1DShadow(row, s), vec3(0), 1)",
        true,
    ),
    ("", "lessThan(gl_FragCoord, vec4(1))", true),
    ("", "findMSB(int(gl_FragCoord.x))", true),
    ("", "dFdxFine(gl_FragCoord)", true),
    ("", "outerProduct(gl_FragCoord, gl_FragCoord)[0]", true),
    ("", "bitCount(gl_FragCoord)", false),
    (SAMPLER, "textureGather(image, gl_FragCoord.xy)", true),
    (SAMPLER, "textureOffset(image, gl_FragCoord.xy, ivec2(1))", true),
    (SAMPLER, "textureGrad(image, 1)", false),
    (VOTE, "subgroupAll(gl_FragCoord.x > 1)", true),
    // Without its extension, a function is known and refused.
    ("", "subgroupAny(true)", false),
    ("#extension GL_EXT_expect_assume : require", "expectEXT(int(gl_FragCoord.x), 2)", true),
    ("", "gl_MaxDrawBuffers + gl_MinProgramTexelOffset", true),
    ("in float gl_ClipDistance[100];", "1", false),
    ("#ifndef GL_EXT_ray_query\n#error\n#endif", "GL_core_profile", true),
    // A user's overload does not hide the built-in ones.
    ("float textureProjLod(int a) { return a; }", "textureProjLod(1)", true),
    // This differs from the built-in one in precision.
    ("vec2 textureQueryLod(sampler2D s, vec2 p) { return p; }", "1", false),
    ("float subgroupOwnEXT = 2;", "subgroupOwnEXT", true),
    ("", "subgroupNoSuchEXT(1)", false),
    (SAMPLER, "texture\\\nQueryLevels(image)", true),
    (
        "#define JOIN(a, b) a##b\nlayout(binding = 0) uniform sampler2D image;",
        "JOIN(textureGather, Offset)(image, vec2(0), ivec2(1))",
        true,
    ),
    (
        "layout(binding = 0, r32ui) uniform uimage2D counts;",
        "imageAtomicAdd(counts, ivec2(0), 1u)",
        true,
    ),
];

/// Its `gl_in` has the length of a constant that it does not name.
const CONTROL: &str = "#version 450\nlayout(vertices = 3) out;\n\
    void main() { gl_TessLevelInner[0] = gl_in.length(); }";

fn diagnostics(messages: &str) -> Vec<Value> {
    let all = messages.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    all.filter(|message| message["type"] == "diagnostic").collect()
}

#[test]
fn no_order_of_shaders_changes_an_output_or_a_message() {
    let mut random = fastrand::Rng::with_seed(19);
    // Few enough for a worker to keep short tables, and then more than that.
    let mut shaders = Vec::from(FRAGMENTS);
    random.shuffle(&mut shaders);
    for group in shaders.chunks(6).chain([&FRAGMENTS[..]]) {
        let project = Project::new("targets = ['spirv']\n[[shader]]\npath = 's/*'");
        project.write("s/0.frag", fragment("", "1")).write("s/0.tesc", CONTROL);
        for (at, (before, colour, _)) in group.iter().enumerate() {
            let version = *random.choice(&["450", "460"]).unwrap();
            let text = fragment(before, colour).replace("450", version);
            project.write(&format!("s/{}.frag", at + 1), text);
        }
        let config = project.path("bake.toml");
        let arguments = ["--config", config.to_str().unwrap(), "--message-format=json", "-j1"];
        let outputs = || {
            let library = project.library();
            let code = |name: String| library.find(&name, "main", &[], bake_cache::Target::Spirv);
            let names = (0..=group.len()).map(|at| format!("s/{at}.frag"));
            let all = names.chain(["s/0.tesc".into()]).map(code);
            Vec::from_iter(all.map(|shader| Some(shader.ok()?.words().to_vec())))
        };

        let (_, whole) = bake_cli::run_bundled(arguments.map(OsString::from).into()).unwrap();
        let expected = outputs();
        let are_right = group.iter().map(|&(.., is_right)| is_right);
        let are_right = Vec::from_iter([true].into_iter().chain(are_right).chain([true]));
        assert_eq!(Vec::from_iter(expected.iter().map(Option::is_some)), are_right, "{whole}");

        std::fs::remove_dir_all(project.path(".bake")).unwrap();
        let short = project.run(&arguments).stdout;
        assert_eq!(diagnostics(&short), diagnostics(&whole));
        assert_eq!(outputs(), expected);
    }
}
