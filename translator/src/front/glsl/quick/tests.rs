//! glslang's own preprocessor is the judge.

use super::agreement::check;

#[test]
fn everyday_sources_are_taken() {
    let header = "#pragma once\n#ifndef __cplusplus\n#define SQUARE(x) \\\n  ((x) * (x))\n#endif\n";
    let body = "#extension GL_EXT_nonuniform_qualifier : require\n#include \"h.h\"\n#include \"h.h\"\n\
                #if defined(A) || D >= 2 && !B // why\nfloat y = SQUARE(SQUARE(\n1.5e-3f)) -D;\n#elif 1\nno\n#else\n#error\n#endif";
    assert!(check(body, header));
}

#[test]
fn what_glslang_alone_knows_is_left_to_it() {
    for body in [
        "int a = __LINE__;",
        "#ifdef GL_EXT_ray_query\n#endif",
        "#if VULKAN\n#endif",
        "#define f 2\nfloat a = 1.f;",
        "#define A A + 1\nA",
        "#define J(a, b) a ## b",
        "#define F(x) x\n#define G F\nG(1)",
        "#define AB 1\nA\\\nB",
        "#if 010 == 8\n#endif",
        "#if 2147483647 + 1\n#endif",
        "#define BIAS-1",
        "#define U 99999999999",
        "#if 0\n09\n#endif",
        "#define U 1e",
        "#define Q\n#define F(a) a\n#if F(defined Q)\n#endif",
        "// a \\\nb",
        "#line 9",
        "#pragma STDGL invariant(all)",
        "/* open",
        "a$b",
        "a \x1e b",
    ] {
        assert!(!check(body, ""), "{body}");
    }
}

#[test]
fn made_up_sources_give_the_tokens_that_glslang_gives() {
    const WORDS: [&str; 40] = [
        "A", "B", "D", "A", "B", "F(A)", "F(x + 1)", "G(1, B)", "F(F(2))", "G(x,\ny)", "F", "x",
        "y", "f", "e", "1", "0", "2.5", "1.f", "1e-3", "0x1F", "2u", "+", "-", "<", "=", "!", "&",
        "*", "/", ".", ",", "(", ")", ";", "/* c */", "/*\n*/", "// c", " \\\n", "z",
    ];
    const VALUES: [&str; 12] =
        ["A", "B", "D", "defined A", "defined(F)", "!B", "0", "1", "7", "0x10", "-D", "F(2)"];
    const SIGNS: [&str; 18] = [
        "||", "&&", "|", "^", "&", "==", "!=", "<=", ">=", "<", ">", "<<", ">>", "+", "-", "*",
        "/", "%",
    ];
    fn pick<'a>(random: &mut fastrand::Rng, list: &[&'a str]) -> &'a str {
        list[random.usize(..list.len())]
    }

    fn soup(random: &mut fastrand::Rng) -> String {
        (0..random.usize(..5))
            .flat_map(|_| [pick(random, &WORDS), pick(random, &["", " ", " "])])
            .collect()
    }

    fn value(random: &mut fastrand::Rng) -> String {
        let (sign, gap) = (pick(random, &SIGNS), pick(random, &["", " "]));
        match random.u8(..5) {
            0 => format!("({})", value(random)),
            1 | 2 => format!("{}{gap}{sign}{gap}{}", pick(random, &VALUES), value(random)),
            _ => pick(random, &VALUES).into(),
        }
    }

    fn lines(random: &mut fastrand::Rng, depth: u32) -> String {
        let line = |random: &mut fastrand::Rng| match random.u8(..14) {
            0 | 1 => {
                let gap = pick(random, &[" ", " ", " ", " ", " ", ""]);
                format!(
                    "#undef {0}\n#define {0}{gap}{1}",
                    pick(random, &["A", "B", "f"]),
                    soup(random)
                )
            }
            2 => format!("#undef {0}\n#define {0} {1}", pick(random, &["A", "B"]), value(random)),
            3 => format!(
                "#undef F\n#define F(x) {}x{}",
                soup(random),
                pick(random, &["", ".y", "-", " * x"])
            ),
            4 => format!("#undef G\n# define G(x, y) {}", soup(random)),
            5 | 6 if depth > 0 => {
                let [a, b, c] = [(); 3].map(|()| lines(random, depth - 1));
                format!(
                    "#if {}\n{a}one\n#elif {}\n{b}two\n#else\n{c}#endif",
                    value(random),
                    value(random)
                )
            }
            7 if depth > 1 => "#include \"h.h\"".into(),
            8 => pick(random, &["#endif", "#else", "#ifdef A", "#undef", "#", "", "", "", "", ""])
                .into(),
            _ => soup(random),
        };
        (0..random.usize(..6)).map(|_| line(random) + "\n").collect()
    }
    let count =
        std::env::var("BAKE_PREPROCESSOR_CASES").map_or(3000, |count| count.parse().unwrap());
    let is_taken = |&seed: &u64| {
        let random = &mut fastrand::Rng::with_seed(seed);
        check(&(lines(random, 2) + &lines(random, 2)), &lines(random, 1))
    };
    assert!((0..count).filter(is_taken).count() as u64 > count / 5);
}
