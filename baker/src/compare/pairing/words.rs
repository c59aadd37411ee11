//! Names as words, so that `PullSprite.vert` and `pull_sprite_vs` read the same.

use bake_interface::Stage;

use crate::plan::naming::{glsl_word, hlsl_word};

/// Words that say only what a file is made of, or for.
const FORMATS: [&str; 12] = [
    "spv", "spirv", "dxil", "cso", "bin", "hlsl", "glsl", "fx", "vk", "vulkan", "main", "compiled",
];

/// In lower case. A word ends at punctuation, at a change of case, and between letters and digits.
pub fn split(name: &str) -> Vec<String> {
    let (letters, mut words) = (Vec::from_iter(name.chars()), Vec::<String>::new());
    for (at, &letter) in letters.iter().enumerate().filter(|(_, it)| it.is_alphanumeric()) {
        let before = at.checked_sub(1).map_or(' ', |before| letters[before]);
        let starts_capitalised = letters.get(at + 1).is_some_and(|it| it.is_lowercase());
        let is_first = !before.is_alphanumeric()
            || before.is_numeric() != letter.is_numeric()
            || letter.is_uppercase() && (!before.is_uppercase() || starts_capitalised);
        match words.last_mut() {
            Some(word) if !is_first => word.extend(letter.to_lowercase()),
            _ => words.push(letter.to_lowercase().collect()),
        }
    }
    words
}

/// Its words with nothing between them, which no way of splitting a name changes.
pub fn joined(name: &str) -> String {
    split(name).concat()
}

pub fn is_format(word: &str) -> bool {
    FORMATS.contains(&word)
}

/// Without the words that name `stage`, and a profile's version after them.
pub fn without_stage(words: &[String], stage: Stage) -> Vec<String> {
    let (mut kept, mut rest) = (Vec::new(), words);
    while let [word, after @ ..] = rest {
        rest = match after {
            [six, minor, after @ ..]
                if word == hlsl_word(stage) && six == "6" && minor.len() == 1 =>
            {
                after
            }
            _ => after,
        };
        kept.extend((!names_stage(word, stage)).then(|| word.clone()));
    }
    kept
}

fn names_stage(word: &str, stage: Stage) -> bool {
    let others: &[&str] = match stage {
        Stage::Fragment => &["fs", "pixel"],
        Stage::TessControl => &["hull"],
        Stage::TessEval => &["domain"],
        _ => &[],
    };
    [glsl_word(stage), hlsl_word(stage), stage.name()].iter().chain(others).any(|&it| it == word)
}

/// Removes the first run of words that spells `wanted`, and says whether there was one.
pub fn take(words: &mut Vec<String>, wanted: &str) -> bool {
    let run_from = |start: usize| {
        let mut rest = wanted;
        for (at, word) in words.iter().enumerate().skip(start) {
            rest = rest.strip_prefix(word.as_str())?;
            if rest.is_empty() {
                return Some(start..=at);
            }
        }
        None
    };
    (0..words.len()).find_map(run_from).map(|run| words.drain(run)).is_some()
}

/// What each run of words spells.
pub fn runs(words: &[String]) -> impl Iterator<Item = String> {
    (0..words.len())
        .flat_map(move |start| (start..words.len()).map(move |end| words[start..=end].concat()))
}

#[cfg(test)]
mod tests {
    use bake_interface::Stage::Fragment;

    use super::{split, take, without_stage};

    #[test]
    fn a_name_splits_at_case_digits_and_punctuation() {
        assert_eq!(split("SSAOBlur2x_PSMain.é"), ["ssao", "blur", "2", "x", "ps", "main", "é"]);
        assert_eq!(without_stage(&split("sky_ps_6_0_fog"), Fragment), ["sky", "fog"]);
    }

    #[test]
    fn only_whole_words_are_taken() {
        let mut words = split("blur_USE_FOG_fast");
        assert!(!take(&mut words, "sefog") && !take(&mut words, "usefo") && !take(&mut words, ""));
        assert!(take(&mut words, "usefog"));
        assert_eq!(words, ["blur", "fast"]);
    }
}
