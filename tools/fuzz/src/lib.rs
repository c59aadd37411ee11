//! The fuzzer's targets. Each panics at a fault, and says whether its input was taken.

mod archive;
pub mod dxil;
pub mod spirv;

pub type Target = fn(&[u8]) -> bool;

pub fn target(name: &str) -> Option<Target> {
    Some(match name {
        "archive" => archive::run,
        "build-log" => build_log,
        "dxil" => dxil::run,
        "preprocessor" => preprocessor,
        "shadermake" => shadermake,
        "spirv" => spirv::run,
        "use-log" => bake_cli::fuzzing::use_log,
        _ => return None,
    })
}

/// The log may name the example's shaders.
fn build_log(input: &[u8]) -> bool {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    bake_cli::fuzzing::build_log(input, root.expect("this crate is in tools/fuzz"))
}

/// A source without its `#version`, and after a `@` its header `h.h`.
fn preprocessor(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let (body, header) = text.split_once('@').unwrap_or((&text, ""));
    bake_translator::check_quick_preprocessor(body, header)
}

/// Each comma may double the permutations, and the limit on those is too high to be reached quickly.
fn shadermake(input: &[u8]) -> bool {
    input.iter().filter(|&&byte| byte == b',').count() <= 8 && bake_cli::fuzzing::shadermake(input)
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn each_target_takes_its_seeds() {
        for folder in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds")).unwrap() {
            let folder = folder.unwrap().path();
            let target = super::target(folder.file_name().unwrap().to_str().unwrap()).unwrap();
            for seed in fs::read_dir(folder).unwrap().map(|seed| seed.unwrap().path()) {
                assert!(target(&fs::read(&seed).unwrap()), "{}", seed.display());
            }
        }
    }
}
