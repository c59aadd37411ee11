//! Archives and patches give back what was packed.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use bake_cache::write::{Axis, EntryPoint, Hash, State, TargetOutputs, archive, named_choices};
use bake_cache::{Error, Library, Reflection, Target};
use fastrand::Rng;

/// A bake's outputs, and their blobs.
#[derive(Clone, Default)]
pub struct Bake {
    pub entries: Vec<EntryPoint<Hash>>,
    pub blobs: HashMap<Hash, Vec<u8>>,
}

/// Each output's name, with its code and its reflection's entry point.
type Contents = BTreeMap<String, (Vec<u8>, String)>;

impl Bake {
    fn put(&mut self, bytes: Vec<u8>) -> Hash {
        let hash = blake3::hash(&bytes).into();
        self.blobs.insert(hash, bytes);
        hash
    }

    pub fn baked(
        &mut self,
        target: Target,
        code: impl AsRef<[u8]>,
        entry_point: &str,
    ) -> State<Hash> {
        let mut reflection = Reflection::default();
        (reflection.version, reflection.target) = (1, target);
        reflection.entry_point = entry_point.into();
        let reflection = self.put(serde_json::to_vec(&reflection).unwrap());
        State::Baked { code: self.put(code.as_ref().into()), reflection }
    }

    /// Enough alike text for dictionaries to pay. `edited` is in one shader.
    pub fn sample(edited: &str) -> Self {
        let mut bake = Self::default();
        for shader in 0..40 {
            let mut rng = Rng::with_seed(0);
            let common = String::from_iter((0..600).map(|_| rng.alphanumeric()));
            let own = if shader == 7 { edited } else { "same" };
            let mut list = |target: Target| TargetOutputs {
                target: target.name().into(),
                variants: vec![
                    (0, bake.baked(target, format!("{own} {shader} {target} {common}"), "main")),
                    (1, bake.baked(target, "shared", "main")),
                    (2, State::Skipped),
                ],
            };
            let targets = vec![list(Target::Spirv), list(Target::Msl)];
            let axes = vec![Axis {
                name: "FOG".into(),
                values: ["0", "1", "2", "3"].map(String::from).into(),
            }];
            bake.entries.push(EntryPoint {
                name: format!("s{shader}"),
                entry: "main".into(),
                axes,
                targets,
            });
        }
        bake
    }

    /// From few names and blobs, so that two bakes have much in common.
    fn random(rng: &mut Rng) -> Self {
        let mut bake = Self::default();
        for (name, entry) in [("b", "main"), ("a", "two"), ("a", "one"), ("é", "main")] {
            let values = ["x", "y", "z"][..if rng.u8(..6) == 0 { 2 } else { 3 }].iter();
            let axis = Axis { name: "A".into(), values: values.map(|&it| it.into()).collect() };
            let mut targets = Vec::new();
            for &target in Target::ALL {
                let variants =
                    (0..axis.values.len() as u128).filter_map(|variant| match rng.u8(..8) {
                        0 => None,
                        1 => Some((variant, State::Skipped)),
                        2 => Some((variant, bake.baked(target, rng.u8(..9).to_string(), "main"))),
                        3 => Some((variant, bake.baked(target, name, &rng.u8(..9).to_string()))),
                        _ => Some((variant, bake.baked(target, name, "main"))),
                    });
                let list =
                    TargetOutputs { target: target.name().into(), variants: variants.collect() };
                targets.extend((rng.u8(..5) > 0).then_some(list));
            }
            let entry =
                EntryPoint { name: name.into(), entry: entry.into(), axes: vec![axis], targets };
            bake.entries.extend((rng.u8(..5) > 0).then_some(entry));
        }
        bake
    }

    pub fn pack(&self, base: Option<&Library>) -> Vec<u8> {
        archive::pack(&self.entries, &|hash| self.blobs.get(hash).cloned(), base).unwrap().bytes
    }

    pub fn contents(&self) -> Contents {
        let mut contents = Contents::new();
        for EntryPoint { name, entry, axes, targets } in &self.entries {
            for TargetOutputs { target, variants } in targets {
                for (variant, state) in variants {
                    let Some([code, reflection]) = state.blobs() else { continue };
                    let reflection: Reflection =
                        serde_json::from_slice(&self.blobs[&reflection]).unwrap();
                    let key =
                        format!("{name} {entry} {:?} {target}", named_choices(axes, *variant));
                    contents.insert(key, (self.blobs[&code].clone(), reflection.entry_point));
                }
            }
        }
        contents
    }
}

pub fn contents(library: &Library) -> Result<Contents, Error> {
    let found = library.outputs().map(|it| {
        let shader = library.find(it.name, it.entry, &it.variant, it.target)?;
        assert_eq!(shader.hash(), *blake3::hash(shader.code()).as_bytes());
        let key = format!("{} {} {:?} {}", it.name, it.entry, it.variant, it.target);
        Ok((key, (shader.code().to_vec(), shader.entry_point().into())))
    });
    found.collect()
}

#[test]
fn patches_give_what_a_whole_archive_would() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let mut library = Library::from_bytes(Bake::random(rng).pack(None)).unwrap();
        for _ in 0..4 {
            let bake = Bake::random(rng);
            library.mount_bytes(bake.pack(Some(&library))).unwrap();
            assert_eq!(contents(&library).unwrap(), bake.contents(), "seed {seed}");

            let whole = Library::from_bytes(bake.pack(None)).unwrap();
            for (name, entry) in [("a", "one"), ("a", "two"), ("b", "main")] {
                for (value, &target) in ["x", "y", "z"]
                    .iter()
                    .flat_map(|it| Target::ALL.iter().map(move |target| (it, target)))
                {
                    let answer = |library: &Library| {
                        let found = library.find(name, entry, &[("A", value)], target);
                        found.map(|shader| shader.hash()).map_err(|error| error.to_string())
                    };
                    assert_eq!(answer(&library), answer(&whole), "seed {seed}");
                }
            }
        }
    }
}

#[test]
fn the_order_of_entries_and_the_number_of_threads_change_no_byte() {
    let mut bake = Bake::sample("old");
    let first = bake.pack(None);
    bake.entries.reverse();
    bake.entries.iter_mut().for_each(|entry| entry.targets.reverse());
    let threads = rayon::ThreadPoolBuilder::new().num_threads(7).build().unwrap();
    assert_eq!(threads.install(|| bake.pack(None)), first);
}

#[test]
fn what_shaders_share_is_stored_once() {
    let base = Bake::sample("old").pack(None);
    // Alone, each of the 80 distinct shaders takes over 450 bytes.
    assert!(base.len() < 80 * 150, "{}", base.len());
    let patch = Bake::sample("new").pack(Some(&Library::from_bytes(base).unwrap()));
    assert!(patch.len() < 400, "{}", patch.len());
}

#[test]
fn a_later_patch_for_the_same_base_replaces_an_earlier() {
    let mut library = Library::from_bytes(Bake::sample("old").pack(None)).unwrap();
    let [changed, reverted] = ["new", "old"].map(|text| Bake::sample(text).pack(Some(&library)));
    library.mount_bytes(changed).unwrap();
    library.mount_bytes(reverted).unwrap();
    assert_eq!(contents(&library).unwrap(), Bake::sample("old").contents());
}

#[test]
fn a_patch_fits_only_its_base() {
    let base = Bake::sample("old").pack(None);
    let patch = Bake::sample("new").pack(Some(&Library::from_bytes(base.clone()).unwrap()));
    assert!(matches!(Library::from_bytes(patch.clone()), Err(Error::WrongBase { .. })));

    let mut other = Library::from_bytes(Bake::sample("other").pack(None)).unwrap();
    assert!(matches!(other.mount_bytes(patch.clone()), Err(Error::WrongBase { .. })));
    assert!(matches!(other.mount_bytes(base), Err(Error::NotAPatch { .. })));
    assert_eq!(contents(&other).unwrap(), Bake::sample("other").contents());

    let folder = tempfile::tempdir().unwrap();
    crate::write_sample(folder.path(), "base");
    let mounted = Library::open(folder.path()).unwrap().mount_bytes(patch);
    assert!(matches!(mounted, Err(Error::WrongBase { .. })));
}

#[test]
fn a_failed_look_up_in_an_archive_says_what_was_near() {
    let library = Library::from_bytes(Bake::sample("old").pack(None)).unwrap();
    let check = |name, entry, variant, target, expected: &str| {
        let message = library.find(name, entry, &[variant], target).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    };
    check("S39", "main", ("FOG", "0"), Target::Msl, "the archive has no shader S39; it has s39, ");
    check("s1", "mian", ("FOG", "0"), Target::Msl, "s1 has no entry point mian; it has main");
    check("s1", "main", ("FG", "0"), Target::Msl, "s1 has no axis FG; it has FOG");
    check("s1", "main", ("FOG", "0"), Target::Dxil, "s1 was not baked for dxil; it has msl, spirv");
    check("s1", "main", ("FOG", "2"), Target::Msl, "s1:main FOG=2 was skipped");
    check("s1", "main", ("FOG", "3"), Target::Msl, "s1:main FOG=3 is excluded");
}

#[test]
fn each_variant_is_recorded_once() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("used.log");
    let mut library = Library::from_bytes(Bake::sample("old").pack(None)).unwrap();
    library.record_use(fs::File::create(&log).unwrap());
    library.find("s1", "main", &[], Target::Spirv).unwrap();
    library.find("s1", "main", &[("FOG", "false")], Target::Msl).unwrap();
    library.find("s2", "main", &[("FOG", "3")], Target::Msl).unwrap_err();
    library.find("s2", "main", &[("FOG", "4")], Target::Msl).unwrap_err();
    let line = |name, value| {
        format!(r#"{{"name":"{name}","entry":"main","variant":{{"FOG":"{value}"}}}}"#)
    };
    assert_eq!(
        fs::read_to_string(&log).unwrap(),
        format!("{}\n{}\n", line("s1", 0), line("s2", 3))
    );

    library.record_use(fs::File::open(&log).unwrap());
    assert!(matches!(library.find("s1", "main", &[], Target::Msl), Err(Error::Io { .. })));
}

#[test]
fn a_shader_can_be_found_while_its_thread_ends() {
    struct Late(Library, std::sync::mpsc::Sender<bool>);
    impl Drop for Late {
        fn drop(&mut self) {
            self.1.send(self.0.find("s1", "main", &[], Target::Msl).is_ok()).unwrap();
        }
    }
    thread_local!(static LATE: std::cell::OnceCell<Late> = const { std::cell::OnceCell::new() });

    let library = Library::from_bytes(Bake::sample("old").pack(None)).unwrap();
    let (sender, found) = std::sync::mpsc::channel();
    let find = |late: &Late| late.0.find("s0", "main", &[], Target::Msl).unwrap();
    std::thread::spawn(move || LATE.with(|late| find(late.get_or_init(|| Late(library, sender)))));
    assert_eq!(found.recv(), Ok(true));
}
