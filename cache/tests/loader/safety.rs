use std::fs;
use std::path::Path;

use bake_cache::write::{EntryPoint, Lock, State, Store, TargetOutputs};
use bake_cache::{Error, Library};

use crate::{default_code, write_sample};

/// Changes the index's sections, and mends its checksum.
fn edit_sections(folder: &Path, edit: impl FnOnce(&mut Vec<u8>)) {
    let bytes = fs::read(folder.join("index")).unwrap();
    let mut sections = bytes[48..].to_vec();
    edit(&mut sections);
    let edited = [&bytes[..16], blake3::hash(&sections).as_bytes(), &sections].concat();
    fs::write(folder.join("index"), edited).unwrap();
}

#[test]
fn damage_never_gives_wrong_code_and_the_next_bake_mends_it() {
    for file in ["index", "journal", "1.pack"] {
        for offset in (0..400).step_by(7) {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join(file);
            write_sample(folder.path(), "base");
            let mut bytes = fs::read(&path).unwrap();
            match bytes.get_mut(offset) {
                Some(byte) if offset % 2 == 0 => *byte ^= 2,
                _ => bytes.truncate(offset),
            }
            fs::write(&path, bytes).unwrap();

            let load = || default_code(&Library::open(folder.path())?);
            match load() {
                Ok(code) => assert_eq!(code, b"base"),
                Err(error) => assert!(matches!(error, Error::Damaged { .. }), "{error}"),
            }
            write_sample(folder.path(), "base");
            assert_eq!(load().unwrap(), b"base", "{file} at {offset}");
        }
    }
}

#[test]
fn an_index_that_lies_under_a_good_checksum_gives_no_wrong_code() {
    let folder = tempfile::tempdir().unwrap();
    write_sample(folder.path(), "base");
    let good = fs::read(folder.path().join("index")).unwrap();
    for (offset, value) in (0..good.len() - 48).flat_map(|at| [(at, 0), (at, 0xff)]) {
        fs::write(folder.path().join("index"), &good).unwrap();
        edit_sections(folder.path(), |sections| sections[offset] = value);
        let Ok(library) = Library::open(folder.path()) else { continue };
        for output in library.outputs() {
            if let Ok(found) =
                library.find(output.name, output.entry, &output.variant, output.target)
            {
                assert_eq!(blake3::hash(found.code()), found.hash());
            }
        }
    }
}

#[test]
fn only_a_lower_case_section_may_be_unknown() {
    for (tag, opens) in [(b"note", true), (b"NOTE", false)] {
        let folder = tempfile::tempdir().unwrap();
        write_sample(folder.path(), "base");
        let section = [&tag[..], &2u64.to_le_bytes(), b"hi"].concat();
        edit_sections(folder.path(), |sections| sections.extend(section));
        assert_eq!(Library::open(folder.path()).is_ok(), opens);
    }
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let mut index = b"BAKEINDX\x03\0\0\0".to_vec();
    index.extend_from_slice(&blake3::hash(&index).as_bytes()[..4]);
    fs::write(folder.path().join("index"), &index).unwrap();

    let refusal = Library::open(folder.path()).unwrap_err().to_string();
    assert!(refusal.contains("newer bake (cache format 3; this one reads format 2)"), "{refusal}");
    assert!(matches!(Lock::take(folder.path(), || {}), Err(Error::NewerFormat { version: 3, .. })));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_eq!(fs::read(folder.path().join("index")).unwrap(), index);
}

#[test]
fn an_open_library_outlives_later_bakes() {
    let folder = tempfile::tempdir().unwrap();
    write_sample(folder.path(), "base");
    let old = Library::open(folder.path()).unwrap();
    write_sample(folder.path(), "next");
    assert_eq!(default_code(&old).unwrap(), b"base");
    assert_eq!(default_code(&Library::open(folder.path()).unwrap()).unwrap(), b"next");
}

#[test]
fn bakes_at_once_never_show_a_reader_a_torn_state() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    write_sample(folder, "code");
    std::thread::scope(|scope| {
        for writer in 0..4 {
            scope.spawn(move || {
                (0..25).for_each(|round| write_sample(folder, &format!("code{writer}{round:03}")));
            });
        }
        for _ in 0..200 {
            assert!(default_code(&Library::open(folder).unwrap()).unwrap().starts_with(b"code"));
        }
    });
}

#[test]
fn a_kept_store_sees_what_another_bake_wrote() {
    let folder = tempfile::tempdir().unwrap();
    let open = |earlier| Store::open(&Lock::take(folder.path(), || {}).unwrap(), earlier).unwrap();
    let kept = open(None);
    write_sample(folder.path(), "base");
    assert_eq!(open(Some(kept)).blob(blake3::hash(b"base").as_bytes()).unwrap(), b"base");
}

#[test]
fn the_writer_takes_up_a_folder_of_format_1() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    let folder = tempfile::tempdir().unwrap();
    for file in ["index", "journal", "1.pack"] {
        fs::copy(fixture.join(file), folder.path().join(file)).unwrap();
    }
    let store = Store::open(&Lock::take(folder.path(), || {}).unwrap(), None).unwrap();
    assert!(store.verify().faults.is_empty());
    assert_eq!(store.blob(blake3::hash(b"base").as_bytes()).unwrap(), b"base");
}

#[test]
fn a_long_lived_store_forgets_its_old_work_and_the_folder_keeps_it() {
    let folder = tempfile::tempdir().unwrap();
    let lock = Lock::take(folder.path(), || {}).unwrap();
    let store = Store::open(&lock, None).unwrap();
    let blobs = Vec::from_iter((0..=200).map(|bake| {
        let blob = store.put_blob(&[bake]).unwrap();
        store.put_record([bake; 32], vec![bake], &[blob]).unwrap();
        // As a watcher keeps the last good code, whose record is not used.
        let kept = store.put_blob(&[0]).unwrap();
        let variants = vec![(0, State::Outdated { code: kept, reflection: kept })];
        let targets = vec![TargetOutputs { target: "spirv".into(), variants }];
        let entry = EntryPoint { name: "a".into(), entry: "b".into(), axes: vec![], targets };
        store.publish(vec![entry]).unwrap();
        blob
    }));
    let knows =
        |bake: u8| [store.record(&[bake; 32]).is_some(), store.has_blob(&blobs[bake as usize])];
    assert_eq!([0, 1, 190].map(knows), [[false, true], [false, false], [true, true]]);
    store.collect(u64::MAX).unwrap();
    assert_eq!(knows(1), [true, true]);
}
