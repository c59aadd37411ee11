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

const GLSL_VARIABLES: &str = "#version 450
#include \"include/maths.h\"
struct Light { vec3 colour; float range; };
layout(binding = 0) uniform sampler2D albedo_map;
layout(location = 0) out vec4 colour;
float red(sampler2D map) { return texelFetch(map, ivec2(0), 0).x; }
void main() {
    float shade = halved(red(albedo_map));
    Light light = Light(vec3(shade), 2);
    for (int turn = 0; turn < 3; turn++) light.range += shade;
    colour = vec4(light.colour, light.range);
}
";

/// The texture that is passed to a function makes DXC legalise the module.
const HLSL_VARIABLES: &str = "#include \"include/maths.h\"
struct Light { float3 colour; float range; };
Texture2D albedo_map : register(t0);


float red(Texture2D map) { return map.Load(0).x; }
float4 main() : SV_Target {
    float shade = halved(red(albedo_map));
    Light light = { shade.xxx, 2 };
    for (int turn = 0; turn < 3; turn++) light.range += shade;
    return float4(light.colour, light.range);
}
";

/// Each local variable that the code declares, as `name: type, line N`.
fn variables(listing: &str) -> Vec<String> {
    let definition = |id: &str| {
        let line =
            listing.lines().find_map(|line| line.trim().strip_prefix(id)?.strip_prefix(" = "));
        Vec::from_iter(line.expect(id).split(' '))
    };
    let text = |id| definition(id)[1].trim_matches('"');
    let declarations = listing.lines().filter_map(|line| line.split_once(" DebugDeclare "));
    let describe = |(_, operands): (_, &str)| {
        let operands = Vec::from_iter(operands.split(' '));
        let local = definition(operands[0]);
        let is_written = listing.contains(&format!("OpStore {} ", operands[1]));
        assert!(is_written || definition(operands[1])[0] == "OpFunctionParameter", "{listing}");
        let line = local[7].trim_start_matches("%uint_");
        format!("{}: {}, line {line}", text(local[4]), text(definition(local[5])[4]))
    };
    declarations.map(describe).collect()
}

#[test]
fn unoptimised_spirv_has_the_sources_variables_and_draws_the_same() {
    let (Some(tools), Some(vulkan), Some(_)) =
        (bake_judges::spirv_tools(), bake_judges::vulkan(), bake_judges::dxc())
    else {
        return;
    };
    let options = bake_runner::Options { loader: Some(vulkan.loader), ..Default::default() };
    let mut runner = bake_runner::Runner::open(options).unwrap();
    let data =
        "size = [1, 1]\nresources.albedo_map = { values = [0.5], levels = 1 }".parse().unwrap();
    let bindless = "layout = 'all'\n[layout.all.set.0]\nbindless = true\nbindings = [{ name = 'albedo_map', slot = 0 }]";
    let simple = HLSL_VARIABLES.replace("red(albedo_map)", "albedo_map.Load(0).x");
    for (file, source, layout) in [
        ("a.frag", GLSL_VARIABLES, ""),
        ("a.frag", GLSL_VARIABLES, bindless),
        ("a_ps.hlsl", HLSL_VARIABLES, ""),
        ("a_ps.hlsl", HLSL_VARIABLES, bindless),
        ("a_ps.hlsl", &simple, ""),
    ] {
        let project = Project::new(&format!(
            "hlsl.back_end = 'debug'\nprofile.dev = {{ debug = true, optimize = false }}\n\
             [[shader]]\npath = '{file}'\n{layout}"
        ));
        project.write("include/maths.h", HEADER).write(file, source).run(&[]).exits(0);
        let shader = project.spirv(file, &[]);
        tools.validate(shader.code()).unwrap();
        let listing = tools.disassemble(shader.code()).unwrap();
        let mut found = variables(&listing);
        let amount = found.iter().position(|it| it.contains("amount: float")).expect(&listing);
        found.remove(amount);
        found.retain(|it| !it.starts_with("map:"));
        found.sort();
        let expected = ["light: Light, line 9", "shade: float, line 8", "turn: int, line 10"];
        assert_eq!(found, expected, "{file} {layout}\n{listing}");
        assert!(listing.contains("DebugGlobalVariable") && listing.contains("OpString \"range\""));

        let (code, reflection) = (shader.code().into(), shader.reflection().clone());
        let outcome = runner.run(&bake_runner::Shader { code, reflection }, &data).unwrap();
        let colour = outcome.outputs["location 0"].values.iter().map(|it| it.as_f64());
        assert_eq!(Vec::from_iter(colour), [0.25, 0.25, 0.25, 2.75]);

        project.run(&["--profile=release"]).exits(0);
        assert!(!project.spirv(file, &[]).reflection().compiler.contains("back end"));
    }
}
