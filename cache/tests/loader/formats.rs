//! Each format of archive stays readable, and takes patches that its own loader can read.

use std::fs;
use std::path::{Path, PathBuf};

use bake_cache::write::archive::{self, Usage};
use bake_cache::write::{Axis, EntryPoint, TargetOutputs, VariantNumber};
use bake_cache::{Error, Library, Target};
use fastrand::Rng;

use crate::archive::{Bake, contents};

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}

/// Adds a shader with on/off axes, and code for each of these variants.
fn add(
    bake: &mut Bake,
    name: &str,
    axes: usize,
    target: Target,
    code: &[(VariantNumber, Vec<u8>)],
) {
    let axis = |at| Axis { name: format!("A{at}"), values: vec!["0".into(), "1".into()] };
    let variants = code.iter().map(|(variant, code)| (*variant, bake.baked(target, code, "main")));
    let targets =
        vec![TargetOutputs { target: target.name().into(), variants: variants.collect() }];
    let axes = (0..axes).map(axis).collect();
    bake.entries.push(EntryPoint { name: name.into(), entry: "main".into(), axes, targets });
}

/// Two variants of real code for each target. The second has one byte changed.
fn real(shaders: &[&str], axes: usize) -> Bake {
    let mut bake = Bake::default();
    for shader in shaders {
        for (target, ending) in
            [(Target::Spirv, "spv"), (Target::Dxil, "dxil"), (Target::Msl, "metal")]
        {
            let name = format!("{shader}.{ending}");
            let code = fs::read(fixture("archive-2").join(&name)).unwrap();
            let mut other = code.clone();
            other[8] ^= 1;
            add(&mut bake, &name, axes, target, &[(0, code), (1 << (axes - 1) | 1, other)]);
        }
    }
    bake
}

/// Shaders of noise whose variants differ a little: far more than a dictionary holds.
fn large() -> Bake {
    let (mut bake, mut rng) = (Bake::default(), Rng::with_seed(3));
    for shader in 0..100 {
        let mut code = Vec::from_iter((0..20 << 10).map(|_| rng.u8(..)));
        let variants = (0..6).map(|variant| {
            code[variant as usize * 3000..][..100].fill_with(|| rng.u8(..));
            (variant, code.clone())
        });
        add(&mut bake, &format!("s{shader}"), 3, Target::Dxil, &Vec::from_iter(variants));
    }
    bake
}

/// Every release must open these files as they are. A new format gets a new folder.
#[test]
fn an_archive_of_each_format_opens_with_its_patch() {
    let formats = [
        ("archive-1", Bake::sample("old"), Bake::sample("new")),
        ("archive-2", real(&["blur"], 100), real(&["blur", "tonemap"], 100)),
    ];
    for (folder, old, new) in formats {
        let mut library = Library::open(fixture(folder).join("base.shaders")).unwrap();
        assert_eq!(contents(&library).unwrap(), old.contents());
        library.mount(fixture(folder).join("patch.shaders")).unwrap();
        assert_eq!(contents(&library).unwrap(), new.contents());
        library.verify().unwrap();
    }
}

/// The game that has such a base may have a loader that knows only format 1.
#[test]
fn a_patch_for_format_1_is_in_format_1() {
    let base = fs::read(fixture("archive-1/base.shaders")).unwrap();
    let mut library = Library::from_bytes(base.clone()).unwrap();
    for bake in [Bake::sample("newer"), real(&["blur", "tonemap"], 31)] {
        let patch = bake.pack(Some(&library));
        assert_eq!(patch[..16], base[..16]);
        library.mount_bytes(patch).unwrap();
        assert_eq!(contents(&library).unwrap(), bake.contents());
    }
    let wide = real(&["blur"], 32);
    let refused =
        archive::pack(&wide.entries, &|hash| wide.blobs.get(hash).cloned(), Some(&library));
    assert!(refused.err().unwrap().to_string().ends_with("of blur.dxil; ship a whole archive"));
}

#[test]
fn few_rows_of_a_vast_space_take_few_bytes() {
    let [narrow, wide] = [2, 127].map(|axes| real(&["blur"], axes).pack(None));
    assert!(wide.len() < narrow.len() + 3 * 127 * 12, "{} and {}", narrow.len(), wide.len());
    let library = Library::from_bytes(wide).unwrap();
    assert_eq!(contents(&library).unwrap(), real(&["blur"], 127).contents());
    let absent = library.find("blur.spv", "main", &[("A0", "1"), ("A64", "1")], Target::Spirv);
    assert!(matches!(absent, Err(Error::NotFound { .. })));
}

#[test]
fn variants_beyond_the_dictionary_are_stored_against_each_other_on_any_number_of_threads() {
    let bake = large();
    let [one, many] = [1, 7].map(|count| {
        let threads = rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap();
        threads.install(|| bake.pack(None))
    });
    assert!(one == many);
    assert!(one.len() < 100 * (23 << 10), "{}", one.len());
    assert!(contents(&Library::from_bytes(one).unwrap()).unwrap() == bake.contents());
}

#[test]
fn large_variants_are_stored_against_each_other_from_one_batch_to_the_next() {
    let (mut bake, mut rng) = (Bake::default(), Rng::with_seed(4));
    let mut code = Vec::from_iter((0..20 << 10).map(|_| rng.u8(..)));
    code.resize(1 << 20, 0);
    let variants = (0..18).map(|variant| {
        code[0] = variant as u8;
        (variant, code.clone())
    });
    add(&mut bake, "large", 5, Target::Dxil, &Vec::from_iter(variants));
    let [one, many] = [1, 7].map(|count| {
        let threads = rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap();
        threads.install(|| bake.pack(None))
    });
    assert!(one == many);
    assert!(one.len() < 30 << 10, "{}", one.len());
    assert!(contents(&Library::from_bytes(one).unwrap()).unwrap() == bake.contents());
}

#[test]
fn usage_accounts_for_every_byte() {
    for folder in ["archive-1", "archive-2"] {
        let [base, patch] = ["base.shaders", "patch.shaders"].map(|it| fixture(folder).join(it));
        let mut library = Library::open(&base).unwrap();
        library.mount(&patch).unwrap();
        let usage = Usage::of(&library).unwrap();
        assert!(usage.outputs.iter().map(|it| it.output.clone()).eq(library.outputs()));
        let mut blobs = std::collections::HashMap::new();
        for it in &usage.outputs {
            let output = &it.output;
            let shader = library.find(output.name, output.entry, &output.variant, output.target);
            assert_eq!(it.code.size, shader.unwrap().code().len() as u64);
            blobs.extend([it.code, it.reflection].map(|stored| (stored.id, stored.bytes)));
        }
        let sizes = [base, patch].map(|path| fs::metadata(path).unwrap().len());
        let parts = blobs.values().sum::<u64>() + usage.dictionaries + usage.index + usage.other;
        assert_eq!([parts, usage.total], [sizes[0] + sizes[1]; 2]);
        assert!(usage.other < 200, "{}", usage.other);
    }
}
