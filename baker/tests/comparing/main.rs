//! `bake compare`. The old files come from DXC, called as an engine would, and from `spirv-as`.
//!
//! These tests have a process of their own. DXC brings the system's C++ library into it, and the
//! validation layer of other tests cannot load beside that.

mod archives;
mod changes;
mod damage;
mod dxil;
mod pairing;
#[allow(dead_code)]
#[path = "../cli/project.rs"]
mod project;
mod spirv;

use std::sync::Mutex;

// It links the registry's library, which hassle-rs calls and does not link.
#[cfg(windows)]
use bake_runner as _;
use serde_json::Value;

use crate::project::{Project, Run};

/// What `dxc -T PROFILE -E main ARGUMENTS` writes.
fn dxc(source: &str, profile: &str, arguments: &str) -> Option<Vec<u8>> {
    // DXC is not safe to start on two threads at once, nor to unload.
    static TURN: Mutex<()> = Mutex::new(());
    let path = bake_judges::dxc()?;
    let _turn = TURN.lock();
    let dxc = Box::leak(Box::new(hassle_rs::Dxc::new(Some(path)).unwrap()));
    let (compiler, library) = (dxc.create_compiler().unwrap(), dxc.create_library().unwrap());
    let text = library.create_blob_with_encoding_from_str(source).unwrap();
    let arguments = Vec::from_iter(arguments.split_whitespace());
    let entry = if profile.starts_with("lib") { "" } else { "main" };
    match compiler.compile(&text, "old.hlsl", entry, profile, &arguments, None, &[]) {
        Ok(done) => Some(done.get_result().unwrap().to_vec()),
        Err((done, _)) => {
            let said = library.get_blob_as_string(&done.get_error_buffer().unwrap().into());
            panic!("{}\n{source}", said.unwrap());
        }
    }
}

/// A run of `bake compare`, as JSON.
struct Comparison(Run);

impl Comparison {
    fn of(project: &Project, arguments: &[&str]) -> Self {
        let run = project.json(&[&["compare"], arguments].concat());
        // The harness shows this only if the test fails.
        println!("{}{}", run.stdout, run.stderr);
        Self(run)
    }

    fn lines(&self, kind: &str) -> Vec<Value> {
        self.0.lines().into_iter().filter(|line| line["type"] == kind).collect()
    }

    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.0.status, status);
        self
    }

    /// Each difference of one old file as `KIND: MESSAGE [KEY = VALUE]`.
    fn differences(&self, old: &str, breaks: bool) -> Vec<String> {
        let is_wanted = |line: &Value| {
            line["breaks"] == breaks && line["old"].as_array().unwrap().contains(&old.into())
        };
        let text = |value: &Value| value.as_str().unwrap_or("?").to_owned();
        let words = |line: Value| {
            let fix = &line["fix"];
            let fix = fix
                .is_object()
                .then(|| format!(" [{} = {}]", text(&fix["key"]), text(&fix["value"])));
            format!(
                "{}: {}{}",
                text(&line["kind"]),
                text(&line["message"]),
                fix.unwrap_or_default()
            )
        };
        self.lines("difference").into_iter().filter(is_wanted).map(words).collect()
    }

    /// As `OLD = NEW`, or `OLD ~ NEW` for a loose pair.
    fn pairs(&self) -> Vec<String> {
        let words = |line: Value| {
            let sign = if line["loose"] == true { '~' } else { '=' };
            format!("{} {sign} {}", line["old"].as_str().unwrap(), line["new"].as_str().unwrap())
        };
        self.lines("pair").into_iter().map(words).collect()
    }

    fn unpaired(&self, side: &str) -> Vec<String> {
        let lines = self.lines("unpaired").into_iter().filter(|line| line["side"] == side);
        lines.map(|line| line["name"].as_str().unwrap().into()).collect()
    }

    fn errors(&self) -> Vec<String> {
        self.0.messages("error").iter().map(|it| it["message"].as_str().unwrap().into()).collect()
    }
}

/// An old file that differs from bake's by one edit of the source or of DXC's arguments.
struct Planted {
    /// `vs`, `ps` or `cs`.
    stage: &'static str,
    /// The text of the new source, and what the old one had in its place.
    edit: (&'static str, &'static str),
    arguments: &'static str,
    breaks: bool,
    /// A line of [`Comparison::differences`].
    expected: &'static str,
}

const fn edit(
    stage: &'static str,
    new: &'static str,
    old: &'static str,
    expected: &'static str,
) -> Planted {
    Planted { stage, edit: (new, old), arguments: "", breaks: true, expected }
}

const fn argument(stage: &'static str, arguments: &'static str, expected: &'static str) -> Planted {
    Planted { arguments, ..edit(stage, "", "", expected) }
}

impl Planted {
    const fn harmless(self) -> Self {
        Self { breaks: false, ..self }
    }
}

fn source(stage: &str) -> &'static str {
    match stage {
        "vs" => {
            "cbuffer Camera : register(b0) { float4x4 view; float2 weights[2]; float bias; float spare; };
             struct Out { float4 position : SV_Position; float3 normal : NORMAL; float2 uv : UV; };
             Out main(float3 position : POSITION, float3 normal : NORMAL, uint bone : BONE) {
                 Out result = (Out)0;
                 result.position = mul(view, float4(position, bias));
                 result.normal = normal + bone;
                 result.uv = weights[1];
                 return result;
             }"
        }
        "ps" => {
            "Texture2D albedo : register(t0);
             Texture2D layers[4] : register(t1);
             SamplerState bilinear : register(s0);
             struct Targets { float4 colour : SV_Target0; };
             Targets main(float4 position : SV_Position, float3 normal : NORMAL, float2 uv : UV) {
                 Targets result = (Targets)0;
                 float shade = normal.x * normal.y;
                 result.colour = albedo.Sample(bilinear, uv.xyx.xy) * shade;
                 result.colour += layers[1].Sample(bilinear, uv);
                 return result;
             }"
        }
        _ => {
            "struct Particle { float3 position; float3 velocity; };
             StructuredBuffer<Particle> before : register(t0);
             RWStructuredBuffer<float4> after : register(u0);
             [numthreads(8, 8, 1)] void main(uint index : SV_GroupIndex) {
                 float speed = before[index].velocity.x;
                 after[index] = before[index].position.xyzz * speed;
             }"
        }
    }
}

/// Bakes a copy of a source for each case, beside the three as they are. Those must not break.
fn check_planted(target: &str, cases: &[Planted], usual_arguments: &str) -> Option<Project> {
    let project = Project::new(&format!("targets = ['{target}']\n[[shader]]\npath = '*.hlsl'\n"));
    let add = |name: &str, Planted { stage, edit: (new, old), arguments, .. }: &Planted| {
        assert!(source(stage).contains(new), "{new}");
        let (old, arguments) =
            (source(stage).replace(new, old), format!("{usual_arguments} {arguments}"));
        let model = arguments.split_once("-DMODEL=").map_or("6_6", |(_, rest)| &rest[..3]);
        project.write(&format!("{name}_{stage}.hlsl"), source(stage));
        project.write(
            &format!("old/{name}_{stage}.o"),
            dxc(&old, &format!("{stage}_{model}"), &arguments)?,
        );
        Some(())
    };
    for stage in ["vs", "ps", "cs"] {
        add("same", &argument(stage, "", ""))?;
    }
    Comparison::of(&project, &["old"]).exits(0);
    Comparison::of(&project, &["old", "--profile=release"]).exits(0);

    for (index, case) in cases.iter().enumerate() {
        add(&format!("case{index}"), case)?;
    }
    let comparison = Comparison::of(&project, &["old"]).exits(1);
    let mut faults = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let old = format!("case{index}_{}.o", case.stage);
        let [breaking, harmless] = [true, false].map(|breaks| comparison.differences(&old, breaks));
        let is_right = match case.breaks {
            true => breaking.iter().any(|it| it == case.expected),
            false => breaking.is_empty() && harmless.iter().any(|it| it == case.expected),
        };
        if !is_right {
            faults.push(format!(
                "{old} lacks {}\n  breaking {breaking:?}\n  harmless {harmless:?}",
                case.expected
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    Some(project)
}
