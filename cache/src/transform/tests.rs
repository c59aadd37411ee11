use fastrand::Rng;

use super::{Transform, varint};

macro_rules! fixture {
    ($name:literal) => {
        include_bytes!(concat!("../../tests/fixtures/archive-2/", $name))
    };
}

/// DXC wrote the first container, and bake the second.
const REAL: [(Transform, &[u8]); 7] = [
    (Transform::Spirv, fixture!("blur.spv")),
    (Transform::Spirv, fixture!("tonemap.spv")),
    (Transform::Dxil, fixture!("blur.dxil")),
    (Transform::Dxil, fixture!("tonemap.dxil")),
    (Transform::Text, fixture!("blur.metal")),
    (Transform::Text, fixture!("tonemap.metal")),
    (Transform::Json, fixture!("reflection.json")),
];

fn mutated(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.u8(1..4) {
        let at = rng.usize(..bytes.len()) >> (4 * rng.u8(..2));
        bytes[at] = [0, 1, 0x7f, 0xff, rng.u8(..), rng.u8(248..)][rng.usize(..6)];
    }
    bytes.truncate(if rng.u8(..8) == 0 { rng.usize(..bytes.len()) } else { usize::MAX });
    bytes
}

#[test]
fn what_each_compiler_writes_is_transformed() {
    for (transform, code) in REAL {
        let (chosen, form) = Transform::apply(code).unwrap();
        assert_eq!(chosen, transform);
        assert_eq!(transform.restore(&form, code.len()).unwrap(), code);
        for wrong in [0, code.len() - 4, code.len() + 4, usize::MAX] {
            assert_eq!(transform.restore(&form, wrong), None);
        }
    }
}

#[test]
fn broken_code_is_restored_to_the_byte_or_left_alone() {
    let (mut rng, mut taken) = (Rng::with_seed(1), 0);
    for (_, code) in REAL.repeat(300) {
        let code = mutated(code, &mut rng);
        if let Some((transform, form)) = Transform::apply(&code) {
            assert_eq!(transform.restore(&form, code.len()).unwrap(), code);
            taken += 1;
        }
    }
    assert!((700..2000).contains(&taken), "{taken}");
}

#[test]
fn a_broken_form_gives_the_stated_size_or_nothing() {
    let (mut rng, mut refused) = (Rng::with_seed(2), 0);
    for (transform, code) in REAL {
        let (_, form) = Transform::apply(code).unwrap();
        for _ in 0..1000 {
            match transform.restore(&mutated(&form, &mut rng), code.len()) {
                Some(restored) => assert_eq!(restored.len(), code.len()),
                None => refused += 1,
            }
        }
    }
    assert!((2000..7000).contains(&refused), "{refused}");
}

#[test]
fn numbering_changes_only_the_end_of_a_form() {
    let tokens = |text: &str| {
        let (_, form) = Transform::apply(text.as_bytes()).unwrap();
        varint::take_run(&mut &form[..]).unwrap().to_vec()
    };
    assert_eq!(
        tokens("int _9 = _4 * _4; f(_9);"),
        tokens("int _1234567 = _80 * _80; f(_1234567);")
    );
    tokens("_1 _01 _0 __2 _123456789 _");
}

/// Archives that are in the field hold these tokens, so none may ever change its meaning.
#[test]
fn every_token_keeps_its_meaning() {
    let form = |runs: &[&[u8]], ids: &[u8]| {
        let mut form = Vec::new();
        runs.iter().for_each(|run| varint::put_run(&mut form, run));
        [&form, ids].concat()
    };
    let (all, ids) = (Vec::from_iter(0..=255), [8, 9, 18, 43].repeat(40));
    let binds = Vec::from_iter((84..196).flat_map(|slot| [249, slot]));
    let rare = [250, 99, 251, 3, 252, 5, 253, 6, 254, 7, 8, 255, 1, 2, 3, 4];
    let forms = [
        (Transform::Spirv, form(&[&[&binds, &all[..249], &rare].concat()], &ids)),
        (Transform::Dxil, form(&[b"DXBC", &[&all[128..], &[0; 950]].concat(), &all], &[])),
        (Transform::Text, form(&[&[&[128; 130], &all[..], &[7]].concat()], &ids)),
        (Transform::Json, all.clone()),
    ];
    let mut hasher = blake3::Hasher::new();
    for (transform, form) in forms {
        hasher.update(&(0..5000).find_map(|size| transform.restore(&form, size)).unwrap());
    }
    assert_eq!(&hasher.finalize().to_hex()[..16], "bbb9a82bb811a1e2");
}
