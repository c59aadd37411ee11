//! Rewrites the MSL that the stand-in library's macros cannot make into C++. Lines keep their numbers.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?m){text}")).expect("it is a pattern")
}

static FUNCTION_CONSTANT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^constant (\w+) (\w+) \[\[function_constant\((\d+)\)\]\];"));

static REWRITES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let rewrites = [
        // The precompiled header holds the library.
        (r"^#include .*", ""),
        (r"\[\[.*?\]\]", ""),
        (r"\bcoherent ((const )?device)\b", "$1"),
        (r"\b(\d+\.\d*(e[-+]?\d+)?)h\b", "${1}f16"),
        // Metal's vectors are built in, so any type of integer can be deduced from their length.
        (r"template<uint N>", "template<int N>"),
        // Threadgroups run one after another, so they can share their variables.
        (r"^( +)threadgroup ([^=&*(\n]*;)$", "${1}static $2"),
        // Of the methods that are overloaded on address space, only the `thread` one can be called.
        (
            r"(\)( const)?) (device|constant|threadgroup|object_data)$",
            r#"$1 __attribute__((enable_if(!"$3", "")))"#,
        ),
        // Likewise for SPIRV-Cross's wrappers of textures.
        (r"\b(spv\w+)(\(const (device|constant) \w*Tex\w*&)", "${1}_$3$2"),
        (r"^( +((for|while) \(.*\)|do)\n +\{)$", "$1 metal::__turn __this_turn;"),
    ];
    rewrites.into_iter().map(|(from, to)| (pattern(from), to)).collect()
});

/// `constants` are the function constants that the host sets: each one's index and bytes.
pub fn as_cpp(msl: &str, constants: &[(u32, Vec<u8>)]) -> String {
    let define = |found: &Captures| {
        let (ty, name) = (&found[1], &found[2]);
        let bytes = constants.iter().find(|it| found[3].parse() == Ok(it.0)).map(|it| &it.1[..]);
        let bits =
            bytes.unwrap_or_default().iter().rev().fold(0, |bits, &it| bits << 8 | u64::from(it));
        format!(
            "constexpr bool __is_defined_{name} = {}; constexpr {ty} {name} = metal::__constant<{ty}>({bits}ul);",
            bytes.is_some()
        )
    };
    let text = FUNCTION_CONSTANT.replace_all(msl, define).into_owned();
    REWRITES.iter().fold(text, |text, (from, to)| from.replace_all(&text, *to).into_owned())
}
