//! What a file's name says of its language and stage.

use bake_interface::{Language, Stage};
use bake_translator::LanguageInfo;

/// Each stage's GLSL extension, and its HLSL profile where it has one.
const STAGES: &[(Stage, &str, Option<&str>)] = &[
    (Stage::Vertex, "vert", Some("vs")),
    (Stage::Fragment, "frag", Some("ps")),
    (Stage::Fragment, "frag", Some("fs")),
    (Stage::Compute, "comp", Some("cs")),
    (Stage::Geometry, "geom", Some("gs")),
    (Stage::TessControl, "tesc", Some("hs")),
    (Stage::TessEval, "tese", Some("ds")),
    (Stage::Task, "task", Some("as")),
    (Stage::Mesh, "mesh", Some("ms")),
    (Stage::RayGen, "rgen", None),
    (Stage::ClosestHit, "rchit", None),
    (Stage::AnyHit, "rahit", None),
    (Stage::Miss, "rmiss", None),
    (Stage::Intersection, "rint", None),
    (Stage::Callable, "rcall", None),
];

/// A stage's GLSL extension, such as `frag`.
pub fn glsl_word(stage: Stage) -> &'static str {
    STAGES.iter().find(|known| known.0 == stage).map_or("lib", |&(_, word, _)| word)
}

/// A stage's HLSL profile, such as `ps`.
pub fn hlsl_word(stage: Stage) -> &'static str {
    STAGES.iter().find(|known| known.0 == stage).and_then(|known| known.2).unwrap_or("lib")
}

fn stem_and_extension(path: &str) -> (&str, String) {
    let name = path.rsplit('/').next().unwrap_or(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    (stem, extension.to_ascii_lowercase())
}

fn stage_of_extension(extension: &str) -> Option<Stage> {
    STAGES.iter().find(|(_, known, _)| *known == extension).map(|&(stage, ..)| stage)
}

pub fn language(path: &str) -> Option<Language> {
    let extension = stem_and_extension(path).1;
    let has_it = |&it: &Language| LanguageInfo::of(it).extensions.contains(&&*extension);
    let listed = Language::ALL.iter().copied().find(has_it);
    listed.or(stage_of_extension(&extension).map(|_| Language::Glsl))
}

pub fn stage(path: &str) -> Option<Stage> {
    let (stem, extension) = stem_and_extension(path);
    let last_word = stem.rsplit_once(['.', '_', '-']).map(|(_, word)| word.to_ascii_lowercase());
    let named = |&&(_, glsl, profile): &&(Stage, &str, Option<&str>)| {
        // `blurCS` is a compute shader, but neither `physics` nor `OPTICS` is.
        let in_capitals = |profile: &str| {
            let before = stem.strip_suffix(&profile.to_ascii_uppercase());
            before.is_some_and(|before| !before.ends_with(char::is_uppercase))
        };
        last_word.as_deref().is_some_and(|word| word == glsl || Some(word) == profile)
            || profile.is_some_and(in_capitals)
    };
    stage_of_extension(&extension).or_else(|| STAGES.iter().find(named).map(|&(stage, ..)| stage))
}

/// The path without its extension and stage, so that `sky_vs.hlsl` and `sky_ps.hlsl` give the same.
pub fn without_stage(path: &str) -> &str {
    let (stem, _) = stem_and_extension(path);
    let end = path.rfind('/').map_or(0, |slash| slash + 1) + stem.len();
    let is_stage =
        |word: &str| STAGES.iter().any(|&(_, glsl, profile)| word == glsl || Some(word) == profile);
    match stem.rsplit_once(['.', '_', '-']) {
        Some((_, word)) if is_stage(&word.to_ascii_lowercase()) => &path[..end - word.len() - 1],
        _ if stem.ends_with('S') && stage(&format!("{stem}.")).is_some() => {
            &path[..end - "VS".len()]
        }
        _ => &path[..end],
    }
}

#[cfg(test)]
mod tests {
    use bake_interface::Language::{Glsl, Hlsl, Spirv};
    use bake_interface::Stage::{ClosestHit, Compute, Fragment, Vertex};

    #[test]
    fn partners_have_one_name_without_their_stages() {
        for path in
            ["s/a_vs.hlsl", "s/a.frag.hlsl", "s/a-PS.fx", "s/aVS.hlsl", "s/a.hlsl", "s/a.vert"]
        {
            assert_eq!(super::without_stage(path), "s/a", "{path}");
        }
        assert_eq!(super::without_stage("OPTICS.hlsl"), "OPTICS");
    }

    #[test]
    fn the_usual_names_are_understood() {
        for (path, language, stage) in [
            ("a.b/x.vert", Some(Glsl), Some(Vertex)),
            ("x_ps.RCHIT", Some(Glsl), Some(ClosestHit)),
            ("x.vert.glsl", Some(Glsl), Some(Vertex)),
            ("x.frag.hlsl", Some(Hlsl), Some(Fragment)),
            ("x_ps.hlsl", Some(Hlsl), Some(Fragment)),
            ("blurCS.hlsl", Some(Hlsl), Some(Compute)),
            ("physics.hlsl", Some(Hlsl), None),
            ("OPTICS.hlsl", Some(Hlsl), None),
            ("mesh.hlsl", Some(Hlsl), None),
            ("x.comp.spv", Some(Spirv), Some(Compute)),
            ("x_ps/common.h", None, None),
        ] {
            assert_eq!((super::language(path), super::stage(path)), (language, stage), "{path}");
        }
    }
}
