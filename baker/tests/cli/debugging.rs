//! What a debugger finds in a `debug` output, and that a release holds none of it.

use crate::project::{Project, Run};

const HEADER: &str = "// A remark in the header.
float halved(float amount) {
    return amount * 0.5; // A remark beside code.
}
";

const GLSL: &str = "#version 450
#include \"include/maths.h\"
layout(binding = 0) uniform sampler2D albedo_map;
layout(location = 0) out vec4 colour;
void main() {
    colour = vec4(halved(texture(albedo_map, gl_FragCoord.xy).x));
}
";

const HLSL: &str = "// The same, in HLSL.
#include \"include/maths.h\"
Texture2D albedo_map : register(t0);

float4 main(float4 position : SV_Position) : SV_Target {
    return halved(albedo_map.Load(position.xyz).x);
}
";

/// The output that `bake export` writes in each profile.
struct Outputs {
    debug: Vec<u8>,
    release: Vec<u8>,
}

fn bake(settings: &str, file: &str, extension: &str) -> Option<Outputs> {
    let dxc = bake_judges::dxc()?;
    let config = format!("{settings}\nprofile.dev.debug = true\n[[shader]]\npath = '{file}'\n");
    let export = |profile| {
        let project = Project::new(&config);
        project.write("include/maths.h", HEADER).write("a.frag", GLSL).write("a_ps.hlsl", HLSL);
        let mut command = project.command(&["export", "out", "--profile", profile]);
        Run::of(command.env("BAKE_DXC", &dxc)).exits(0);
        project.read(&format!("out/{file}.main.{extension}"))
    };
    let outputs = Outputs { debug: export("dev"), release: export("release") };
    assert!(outputs.debug == export("dev"), "the folder or the time has entered {file}'s output");
    Some(outputs)
}

#[test]
fn spirv_holds_each_file_and_its_lines() {
    let Some(tools) = bake_judges::spirv_tools() else { return };
    for (compiler, file, text) in
        [("dxc", "a.frag", GLSL), ("dxc", "a_ps.hlsl", HLSL), ("builtin", "a_ps.hlsl", HLSL)]
    {
        let settings = format!("targets = ['spirv']\nhlsl.compiler = '{compiler}'");
        let Some(Outputs { debug, release }) = bake(&settings, file, "spv") else { return };
        tools.validate(&debug).unwrap();
        let listing = tools.disassemble(&debug).unwrap();
        for (file, text, line, operation) in
            [(file, text, 6, "= OpImage"), ("include/maths.h", HEADER, 3, "= OpFMul")]
        {
            let (before, _) = listing.split_once(&format!(" = OpString \"{file}\"")).expect(file);
            let id = before.rsplit(' ').next().unwrap();
            assert!(
                listing.contains(&format!("{id} \"{}", text.replace('"', "\\\""))),
                "{listing}"
            );
            let (_, position) =
                listing.split_once(operation).unwrap().0.rsplit_once("OpLine ").unwrap();
            assert!(position.starts_with(&format!("{id} {line} ")), "{listing}");
        }
        assert!(listing.contains("\"albedo_map\""));
        let (_, position) =
            listing.split_once("= OpFMul").unwrap().0.rsplit_once("DebugLine ").unwrap();
        assert!(position.split(' ').nth(1) == Some("%uint_3"), "{listing}");
        assert_eq!(listing.matches(" DebugSource ").count(), 2, "{listing}");

        let listing = tools.disassemble(&release).unwrap();
        for trace in ["OpString", "OpLine", "OpName", "OpMemberName", "remark"] {
            assert!(!listing.contains(trace), "{listing}");
        }
    }
}

/// The file and line of the first instruction in DXC's listing that has these words.
fn place_of<'a>(listing: &'a str, words: &str) -> (&'a str, u32) {
    let field = |text: &'a str, name| {
        text.split_once(name).unwrap().1.split([',', ')', ' ']).next().unwrap()
    };
    let node = |id| listing.lines().find(|line| line.starts_with(&format!("{id} = "))).unwrap();
    let instruction = listing.lines().find(|line| line.contains(words)).unwrap();
    let location = node(field(instruction, "!dbg "));
    let file = node(field(node(field(location, "scope: ")), "file: "));
    (field(file, "filename: ").trim_matches('"'), field(location, "line: ").parse().unwrap())
}

#[test]
fn dxil_holds_names_sources_and_lines_on_both_routes() {
    let Some(validator) = bake_judges::dxil_validator() else { return };
    for (route, file) in [("spirv", "a.frag"), ("spirv", "a_ps.hlsl"), ("dxc", "a_ps.hlsl")] {
        let settings = format!("targets = ['dxil']\ndxil.route = '{route}'");
        let Some(Outputs { debug, release }) = bake(&settings, file, "dxil") else { return };
        validator.validate(&debug).unwrap();
        validator.validate(&release).unwrap();

        let listing = validator.disassemble(&debug);
        assert!(listing.contains("; albedo_map"), "{listing}");
        let source = "    return amount * 0.5; // A remark beside code.";
        for trace in [source, &format!("filename: \"{file}\"")] {
            assert!(listing.contains(trace), "{listing}");
        }
        if route == "dxc" {
            assert!(listing.contains("// include/maths.h:2") && listing.contains("!DILocation"));
        } else {
            assert_eq!(place_of(&listing, "= fmul"), ("include/maths.h", 3), "{listing}");
            assert_eq!(place_of(&listing, "%dx.types.ResRet.f32 @"), (file, 6), "{listing}");
        }

        let listing = validator.disassemble(&release);
        for trace in ["albedo_map", "halved", "remark", file] {
            assert!(!listing.contains(trace), "{listing}");
        }
        assert!(
            !release
                .windows(4)
                .any(|tag| [b"ILDB", b"ILDN", b"STAT"].map(|it| &it[..]).contains(&tag))
        );
    }
}

#[test]
fn a_line_directive_past_the_file_s_end_leaves_the_outputs_valid() {
    let Some(tools) = bake_judges::spirv_tools() else { return };
    let project = Project::new("profile.dev.debug = true\n[[shader]]\npath = '*.frag'");
    project.write("include/maths.h", HEADER);
    project.write("a.frag", GLSL.replace("void main", "#line 100\nvoid main"));
    project.write("b.frag", GLSL.replace("    colour =", "#line 100\ncolour ="));
    project.run(&["export", "out"]).exits(0);
    for file in ["a", "b"] {
        tools.validate(&project.read(&format!("out/{file}.frag.main.spv"))).unwrap();
    }
}
