//! Takes the declarations of seldom used names out of glslang's own texts.

use std::sync::LazyLock;

use hashbrown::HashMap;

/// The starts and ends of the functions that have many overloads, and of glslang's constants and macros.
const SELDOM_STARTS: &str = "
    absoluteDifference average bitCount bitfield coopMat coopVec equal findLSB findMSB frexp
    greaterThan imageAtomic interpolateAt ldexp lessThan matrixCompMult max3 mid3 min3 notEqual
    outerProduct subgroup texelGrad texelProj textureGather textureGrad textureProjGrad
    textureProjLod textureQuery gl_Max gl_Min GL_";
const SELDOM_ENDS: [&str; 10] =
    ["AMD", "ARB", "ARM", "EXT", "NV", "QCOM", "Offset", "Coarse", "Fine", "Saturate"];

/// glslang looks the constants up itself, to check the lengths of arrays. The function has one overload.
const ALWAYS: [&str; 4] =
    ["gl_MaxClipDistances", "gl_MaxCullDistances", "gl_MaxTextureCoords", "debugPrintfEXT"];

/// [`SELDOM_STARTS`], by their first letters.
static STARTS: LazyLock<[Vec<&str>; 128]> = LazyLock::new(|| {
    let all = || SELDOM_STARTS.split_ascii_whitespace();
    std::array::from_fn(|first| all().filter(|it| usize::from(it.as_bytes()[0]) == first).collect())
});

/// Whether a word's declarations may be left out until a shader has it. This only decides the speed.
pub fn is_seldom(word: &str) -> bool {
    let starts = word.bytes().next().and_then(|first| STARTS.get(usize::from(first)));
    (starts.into_iter().flatten().any(|start| word.starts_with(start))
        || SELDOM_ENDS.iter().any(|end| word.ends_with(end)))
        && !ALWAYS.contains(&word)
        || is_seldom_handle(word)
}

/// Nothing converts to a sampler or an image, so only a shader that names the type can pass one.
fn is_seldom_handle(word: &str) -> bool {
    let starts = ["f16sampler", "f16texture", "i64image", "u64image", "f16image"];
    let kind = word.strip_prefix(['i', 'u']).filter(|_| !word.starts_with("image")).unwrap_or(word);
    let shape = ["sampler", "texture", "image"].iter().find_map(|it| kind.strip_prefix(it));
    starts.iter().any(|start| word.starts_with(start))
        || shape.is_some_and(|it| it.starts_with("1D") || it.starts_with("2DRect"))
}

/// Every word, in comments and strings too.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty())
}

/// Whether the preprocessor could make a name that is none of the [`words`].
pub fn may_join_words(text: &str) -> bool {
    ["##", "\\\n", "\\\r"].iter().any(|joint| text.contains(joint))
}

/// The built-ins, less the declarations with a seldom used name or handle that `leave_out` picks.
pub fn declarations(text: &str, mut leave_out: impl FnMut(&str) -> bool) -> String {
    // A constant may give the length of a built-in array.
    let lengths = text.split('[').skip(1).filter_map(|rest| words(rest).next());
    let lengths = Vec::from_iter(lengths.filter(|word| word.starts_with("gl_")));
    let mut kept = String::new();
    let mut left_out = HashMap::with_capacity(128);
    for statement in text.split_inclusive(';') {
        let goes = declared(statement).is_some_and(|(name, parameters)| match left_out.get(name) {
            Some(true) => true,
            Some(false) => words(parameters).any(|it| is_seldom_handle(it) && leave_out(it)),
            // A function keeps its first overload, so that its name is still taken.
            None => {
                let goes = is_seldom(name) && !lengths.contains(&name) && leave_out(name);
                left_out.insert(name, goes);
                goes
            }
        });
        // glslang refuses a text with no statement.
        if !goes || kept.is_empty() {
            kept += statement;
        }
    }
    kept
}

/// The predefined macros, less those that `leave_out` picks.
pub fn macros(text: &str, leave_out: impl Fn(&str) -> bool) -> String {
    let is_left_out = |line: &str| {
        let name = line.strip_prefix("#define ").and_then(|rest| words(rest).next());
        name.is_some_and(|name| is_seldom(name) && leave_out(name))
    };
    // glslang's scanner misreads the text that follows an empty one.
    text.split_inclusive('\n').filter(|line| !is_left_out(line)).chain(["\n"]).collect()
}

/// The name in `TYPE NAME(PARAMETERS);` or `const TYPE gl_NAME = VALUE;`, and what follows it.
fn declared(statement: &str) -> Option<(&str, &str)> {
    let is_mark = |byte| matches!(byte, b'(' | b'=' | b'{' | b'}' | b'#' | b'/');
    let (head, rest) = statement.split_at(statement.bytes().position(is_mark)?);
    let name = head.trim_ascii_end().rsplit(|c| !is_in_word(c)).next()?;
    let is_prototype =
        rest.starts_with('(') && rest.find(')').is_some_and(|at| &rest[at..] == ");");
    let is_limit = || {
        rest.starts_with('=')
            && head.trim_ascii_start().starts_with("const ")
            && (name.starts_with("gl_Max") || name.starts_with("gl_Min"))
    };
    (is_prototype || is_limit()).then_some((name, rest))
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_declarations_of_seldom_used_names_go() {
        let kept = "float sin(float);\nuint subgroupOr(uint);in uint gl_SubgroupSizeARB;\
            layout(std140) uniform BlockEXT { vec4 memberEXT; } blockEXT;\
            const int gl_RayFlagsEXT = 1;const int gl_MaxLights = 8;const int gl_MaxClipDistances = 8;\
            struct S { int a[ gl_MaxLights ]; };\n";
        let gone = "int subgroupAdd(int);\nvec2 subgroupAdd (vec2 v[2]);vector<a, 8> packEXT();\
            const highp ivec3 gl_MaxComputeWorkGroupSize = ivec3(1,1,1);";
        let mut asked = Vec::new();
        let trimmed = declarations(&format!("int first;{gone}{kept}"), |name| {
            asked.push(name.to_owned());
            name != "subgroupOr"
        });
        assert_eq!(trimmed, format!("int first;{kept}"));
        assert_eq!(asked, ["subgroupAdd", "packEXT", "gl_MaxComputeWorkGroupSize", "subgroupOr"]);
    }

    #[test]
    fn an_overload_goes_with_its_handle_unless_it_is_the_first() {
        let overloads = |types: &[&str]| {
            String::from_iter(types.iter().map(|it| format!("int f({it},float16_t);")))
        };
        let kept = ["sampler1D", "sampler2D", "isampler3D", "image2D", "usampler1DArray"];
        let gone = ["isampler1D", "volatile image1D", "iimage2DRect", "f16sampler2D", "u64image3D"];
        let text = overloads(&kept) + &overloads(&gone);
        assert_eq!(declarations(&text, |word| word != "usampler1DArray"), overloads(&kept));
    }

    #[test]
    fn no_text_becomes_empty() {
        assert_eq!(declarations("void aNV();void bNV();", |_| true), "void aNV();");
        assert_eq!(macros("#define GL_ES 1\n", |_| true), "\n");
    }

    #[test]
    fn a_macro_goes_by_its_whole_name() {
        let text = "#define GL_EXT_a 1\n#define GL_EXT_ab 1 \n#define VULKAN 100\n";
        let trimmed = macros(text, |name| name != "GL_EXT_a");
        assert_eq!(trimmed, "#define GL_EXT_a 1\n#define VULKAN 100\n\n");
    }
}
