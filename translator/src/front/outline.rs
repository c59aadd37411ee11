//! What a source looks like before any compiler has read it, for `bake init`. These are guesses
//! from the text alone, with every branch of `#if` taken at once.

use std::collections::HashSet;

use bake_interface::{Language, Stage};

use super::hlsl;
use super::includes::decode;
use super::requests::{Request, requests};
use super::tokens::{directives, texts, tokens};
use crate::FoundEntry;

const HLSL_WORDS: [&str; 8] =
    ["float2", "float3", "float4", "cbuffer", "numthreads", "register", "SamplerState", "RayDesc"];

/// Words that only one GLSL stage has, the most telling first.
const GLSL_STAGE_WORDS: [(&str, Stage); 12] = [
    ("EmitMeshTasksEXT", Stage::Task),
    ("SetMeshOutputsEXT", Stage::Mesh),
    ("local_size_x", Stage::Compute),
    ("local_size_x_id", Stage::Compute),
    ("EmitVertex", Stage::Geometry),
    ("gl_TessCoord", Stage::TessEval),
    ("gl_TessLevelOuter", Stage::TessControl),
    ("reportIntersectionEXT", Stage::Intersection),
    ("gl_Position", Stage::Vertex),
    ("gl_FragCoord", Stage::Fragment),
    ("discard", Stage::Fragment),
    ("gl_FragDepth", Stage::Fragment),
];

pub struct Outline {
    text: String,
    /// The language that the file's words suggest.
    pub language: Option<Language>,
    /// Each included name, and whether it is in `<…>`.
    pub includes: Vec<(String, bool)>,
    /// How many functions called `main` it has.
    pub mains: usize,
    /// Whether `#pragma shader_stage` or `[shader("…")]` says what to bake.
    pub states_stages: bool,
    /// Whether it has an attribute such as `[[vk::location(0)]]`.
    pub has_vulkan_attributes: bool,
}

impl Outline {
    /// `None` if the file is not text.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let text = decode("", bytes).ok()?;
        let words: Vec<&str> = tokens(&text).map(|token| token.text).collect();
        let has_directive = |wanted: &[&str]| {
            directives(&text).any(|directive| texts(&directive)[1..].starts_with(wanted))
        };
        let is_hlsl = |word: &&str| HLSL_WORDS.contains(word) || word.starts_with("SV_");
        let language = match has_directive(&["version"]) {
            true => Some(Language::Glsl),
            false => words.iter().any(is_hlsl).then_some(Language::Hlsl),
        };
        let count = |run: &[&str]| words.windows(run.len()).filter(|it| *it == run).count();
        let includes = requests(&text).into_iter().filter_map(|(request, _)| match request {
            Request::File { name, angled } => Some((name, angled)),
            _ => None,
        });
        Some(Self {
            language,
            includes: includes.collect(),
            mains: count(&["main", "("]),
            states_stages: has_directive(&["pragma", "shader_stage"])
                || count(&["[", "shader", "("]) > 0,
            has_vulkan_attributes: count(&["[", "vk", ":"]) > 0,
            text,
        })
    }

    /// The GLSL stage that its built-ins belong to.
    pub fn glsl_stage(&self) -> Option<Stage> {
        let words: HashSet<&str> = tokens(&self.text).map(|token| token.text).collect();
        GLSL_STAGE_WORDS.iter().find(|(word, _)| words.contains(word)).map(|&(_, stage)| stage)
    }

    /// Whether GLSL declares an output, as no compute or ray tracing shader does.
    pub fn has_outputs(&self) -> bool {
        let mut depth = 0;
        tokens(&self.text).any(|token| {
            depth += i32::from(token.text == "(") - i32::from(token.text == ")");
            depth == 0 && token.text == "out"
        })
    }

    /// The HLSL functions of this file that look like entry points. `headers` are all that it includes.
    pub fn hlsl_entries(&self, headers: &[&Self]) -> Vec<FoundEntry> {
        hlsl::guess::entries(&self.text, headers.iter().map(|header| &*header.text))
    }

    /// Whether two of its registers would be one Vulkan binding if nothing shifted them.
    pub fn needs_shifts(&self, headers: &[&Self]) -> bool {
        hlsl::guess::needs_shifts(headers.iter().chain([&self]).map(|file| &*file.text))
    }
}
