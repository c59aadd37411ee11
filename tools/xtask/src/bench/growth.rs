//! Inputs that grow in one way each. Ten times as much may cost 15 times the time and the memory.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::Bench;
use super::large::with_peak;

const GOAL: f64 = 15.0;
const GLSL: &str =
    "#version 450\nlayout(location = 0) in vec4 v;\nlayout(location = 0) out vec4 o;\n";

/// Each file's path and text, for a size.
type Files = Vec<(String, String)>;
type Make = fn(usize) -> Files;

const INPUTS: [(&str, Make, [usize; 2]); 8] = [
    ("Variants of two linked stages", linked_stages, [128, 1024]),
    ("HLSL includes", |count| hlsl_includes(count, false), [1000, 10_000]),
    ("Guarded HLSL includes", |count| hlsl_includes(count, true), [500, 5000]),
    ("Includes in the wrong case", wrong_case, [300, 3000]),
    ("Globs", globs, [200, 2000]),
    ("Branches", branches, [400, 4000]),
    ("Unrolled turns", unrolled, [200, 2000]),
    ("Functions", functions, [1000, 10_000]),
];

pub fn measure(bench: &mut Bench, scratch: &Path) -> Result<()> {
    for (name, make, sizes) in INPUTS {
        let roots = sizes.map(|size| scratch.join(format!("{name} {size}")));
        for (root, (path, text)) in roots
            .iter()
            .zip(sizes)
            .flat_map(|(root, size)| make(size).into_iter().map(move |file| (root, file)))
        {
            fs::create_dir_all(root.join(&path).parent().unwrap_or(root))?;
            fs::write(root.join(path), text)?;
        }
        let [large, large_peak, large_warm, small, small_peak, small_warm] =
            bench.medians(|_| {
                let [large, small] = [turn(bench, &roots[1])?, turn(bench, &roots[0])?];
                Ok([large[0], large[1], large[2], small[0], small[1], small[2]])
            })?;
        let (work, goal) = (
            format!("{name}, {} / {}", sizes[1], sizes[0]),
            GOAL * (sizes[1] / sizes[0]) as f64 / 10.0,
        );
        bench.add(format!("{work}, cold"), [large, small], Some(goal));
        bench.add(format!("{work}, warm"), [large_warm, small_warm], Some(goal));
        println!(
            "  peak memory {large_peak:.0} MiB / {small_peak:.0} MiB = {:.1}",
            large_peak / small_peak
        );
    }
    Ok(())
}

/// A cold bake's time and memory, and the time of one that must plan again and compiles nothing.
fn turn(bench: &Bench, root: &Path) -> Result<[f64; 3]> {
    super::emptied(&root.join(".bake"))?;
    let (cold, peak) = with_peak(bench, root, &[], true)?;
    fs::write(
        root.join("bake.toml"),
        fs::read_to_string(root.join("bake.toml"))? + "# A comment.\n",
    )?;
    Ok([cold, peak, bench.unchanged(root)?])
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|at| line(at) + "\n").collect()
}

fn one_shader(path: &str, text: String) -> Files {
    vec![("bake.toml".into(), format!("[[shader]]\npath = '{path}'\n")), (path.into(), text)]
}

fn fragment(before: &str, steps: &str) -> String {
    format!("{GLSL}{before}void main() {{\nvec4 a = v;\n{steps}o = a;\n}}\n")
}

fn pixel(before: &str, steps: &str) -> String {
    format!(
        "{before}float4 main(float4 v : A) : SV_Target {{\nfloat4 a = v;\n{steps}return a;\n}}\n"
    )
}

/// Each stage has axes of its own, and each axis adds a texture.
fn linked_stages(variants: usize) -> Files {
    let axes = variants.ilog2() as usize;
    let stage = |letter: char, first: usize| {
        let only_with = |at, line: String| format!("#ifdef {letter}{at}\n{line}\n#endif");
        let declare =
            |at| format!("layout(binding = {}) uniform sampler2D t{letter}{at};", first + at);
        [
            lines(axes, |at| only_with(at, declare(at))),
            lines(axes, |at| only_with(at, format!("a += textureLod(t{letter}{at}, a.xy, 0);"))),
            lines(axes, |at| format!("variants.{letter}{at} = [false, true]")),
        ]
    };
    let ([textures, reads, axes], last) = (stage('A', 0), stage('B', 16));
    let vertex = format!(
        "#version 450\n{textures}layout(location = 0) out vec4 v;\n\
         void main() {{\nvec4 a = vec4(1);\n{reads}gl_Position = v = a;\n}}\n"
    );
    let config = format!(
        "[[shader]]\npath = 'a.vert'\n{axes}[[shader]]\npath = 'a.frag'\n{}\
         [[pipeline]]\nshaders = ['a.vert', 'a.frag']\n",
        last[2]
    );
    vec![
        ("bake.toml".into(), config),
        ("a.vert".into(), vertex),
        ("a.frag".into(), fragment(&last[0], &last[1])),
    ]
}

fn hlsl_includes(count: usize, are_guarded: bool) -> Files {
    let header = |at| match are_guarded {
        true => format!("#ifndef H{at}\n#define H{at}\n#include \"0.h\"\n#endif\n"),
        false => format!("#pragma once\n#define H{at}\n"),
    };
    let mut files =
        one_shader("a_ps.hlsl", pixel(&lines(count, |at| format!("#include \"i/{at}.h\"")), ""));
    files.extend((0..count).map(|at| (format!("i/{at}.h"), header(at))));
    files
}

fn wrong_case(count: usize) -> Files {
    let mut files =
        one_shader("a.frag", fragment(&lines(count, |at| format!("#include \"i/h{at}.h\"")), ""));
    files.extend((0..count).map(|at| (format!("I/H{at}.h"), format!("#define H{at}\n"))));
    files
}

fn globs(count: usize) -> Files {
    let config = lines(count, |at| format!("[[shader]]\npath = 's/{at}.{{frag,vert}}'"));
    let shaders = (0..count).map(|at| (format!("s/{at}.frag"), fragment("", "")));
    shaders.chain([("bake.toml".into(), config)]).collect()
}

fn branches(count: usize) -> Files {
    one_shader(
        "a.frag",
        fragment("", &lines(count, |at| format!("if (a.x > {at}.5) a = sin(a + v);"))),
    )
}

fn unrolled(count: usize) -> Files {
    let steps = format!("[unroll] for (int i = 0; i < {count}; i++) a += t.Sample(s, v.xy + i);\n");
    one_shader("a_ps.hlsl", pixel("Texture2D t;\nSamplerState s;\n", &steps))
}

fn functions(count: usize) -> Files {
    let declared = lines(count, |at| format!("vec4 f{at}(vec4 a) {{ return sin(a * {at}.5); }}"));
    one_shader("a.frag", fragment(&declared, &lines(count, |at| format!("a = f{at}(a);"))))
}
