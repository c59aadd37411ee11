use bake_cache::{Error, Library, Shader, Stage, Target};

/// Every release must open this folder as it is. A new format gets a new folder.
fn format_1() -> Library {
    Library::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1")).unwrap()
}

fn check_sample(library: &Library) {
    let code = |variant| library.find("pbr", "ps_main", variant, Target::Spirv).unwrap();
    assert_eq!(code(&[]).code(), b"base");
    assert_eq!(code(&[("QUALITY", "HIGH")]).code(), b"high");
    assert_eq!(code(&[("QUALITY", "HIGH"), ("SKINNED", "true")]).code(), b"skinhigh");

    let shader = code(&[("SKINNED", "0")]);
    assert_eq!(shader.words(), [u32::from_le_bytes(*b"base")]);
    assert_eq!(shader.hash(), *blake3::hash(b"base").as_bytes());
    assert_eq!((shader.entry_point(), shader.reflection().stage), ("ps_main", Stage::Fragment));

    let metal = library.find("pbr", "ps_main", &[], Target::Msl).unwrap();
    assert_eq!((metal.code(), metal.words()), (&b"metal"[..], &[][..]));
}

#[test]
fn a_format_1_cache_opens() {
    check_sample(&format_1());
}

#[test]
fn what_is_written_is_found() {
    let folder = tempfile::tempdir().unwrap();
    crate::write_sample(folder.path(), "base");
    check_sample(&Library::open(folder.path()).unwrap());
}

#[test]
fn the_listing_names_what_can_be_found() {
    let library = format_1();
    let outputs: Vec<_> = library.outputs().collect();
    assert_eq!(outputs.len(), 4);
    assert_eq!(outputs[1].variant, [("SKINNED", "0"), ("QUALITY", "HIGH")]);
    for output in outputs {
        let shader = library.find(output.name, output.entry, &output.variant, output.target);
        assert_eq!(shader.unwrap().reflection().target, output.target);
    }
}

#[test]
fn a_failed_look_up_says_what_was_near() {
    let library = format_1();
    let check = |name, entry, variant: &[(&str, &str)], target, expected: &str| {
        assert_eq!(library.find(name, entry, variant, target).unwrap_err().to_string(), expected);
    };
    check("prb", "ps_main", &[], Target::Spirv, "the cache has no shader prb; it has pbr");
    check("pbr", "main", &[], Target::Spirv, "pbr has no entry point main; it has ps_main");
    check("pbr", "ps_main", &[], Target::Dxil, "pbr was not baked for dxil; it has msl, spirv");
    let variant = |variant, expected| check("pbr", "ps_main", variant, Target::Msl, expected);
    variant(&[("SKINED", "1")], "pbr has no axis SKINED; it has SKINNED, QUALITY");
    variant(&[("QUALITY", "HIG")], "pbr's axis QUALITY has no value HIG; it has HIGH, LOW");
    variant(&[("SKINNED", "0"), ("SKINNED", "1")], "pbr's axis SKINNED was given two values");
    variant(&[("SKINNED", "1")], "pbr:ps_main SKINNED=1 QUALITY=LOW is excluded in bake.toml");
    variant(
        &[("QUALITY", "HIGH")],
        "pbr:ps_main SKINNED=0 QUALITY=HIGH failed to bake for msl; run `bake` to see why",
    );
    variant(
        &[("QUALITY", "HIGH"), ("SKINNED", "1")],
        "pbr:ps_main SKINNED=1 QUALITY=HIGH was skipped, as unsupported on msl",
    );
}

#[test]
fn an_empty_folder_is_no_cache() {
    let folder = tempfile::tempdir().unwrap();
    assert!(matches!(Library::open(folder.path()), Err(Error::NoCache { .. })));
}

const _: () = {
    const fn crosses_threads<T: Send + Sync + 'static>() {}
    crosses_threads::<(Library, Shader, Error)>();
};

/// `bake watch --on-demand` wrote it, for 40 on/off axes and `exclude = [{ A1 = 1 }]`.
#[test]
fn a_format_2_cache_opens() {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-2");
    // A library writes its requests into the folder, so it gets a copy.
    let folder = tempfile::tempdir().unwrap();
    for file in ["index", "2.pack"] {
        std::fs::copy(format!("{fixture}/{file}"), folder.path().join(file)).unwrap();
    }
    let library = Library::open(folder.path()).unwrap();
    let find = |axis| library.find("a.frag", "main", &[(axis, "1")], Target::Spirv);
    assert!(find("A39").unwrap().words().contains(&2.25_f32.to_bits()));
    assert!(matches!(find("A0"), Err(Error::NotBaked { .. })));
    assert!(matches!(find("A1"), Err(Error::NotFound { .. })));
}
