//! Archives that are damaged, or that lie behind sound checksums.

use bake_cache::write::archive::seal;
use bake_cache::{Error, Library, Target};
use fastrand::Rng;

use crate::archive::contents;

const BASE: &[u8] = include_bytes!("../fixtures/archive-1/base.shaders");
const PATCH: &[u8] = include_bytes!("../fixtures/archive-1/patch.shaders");

fn body(file: &[u8]) -> Vec<u8> {
    file[56..][..u64::from_le_bytes(file[48..56].try_into().unwrap()) as usize].to_vec()
}

/// An archive with the shader `a:b`, whose code is `blob`, and with one more section.
fn holding(blob: &[u8], extra: &[u8; 4]) -> Result<Library, Error> {
    let record = b"\x01a\x01b\x00\x00\x00\x01\x03msl\x01";
    let entries = [&[1, 0, 0, 0, record.len() as u8, 0, 0, 0][..], record].concat();
    let data = [b"\x00\x02\x02{}", blob].concat();
    let sections =
        [(b"ENTR", entries), (b"ROWS", vec![0, 1, 1, 0, 7, 2]), (extra, vec![9]), (b"DATA", data)];
    let (mut directory, mut rest) = (vec![4, 0, 0, 0], Vec::new());
    for (tag, section) in sections {
        let span = [84 + rest.len(), section.len()].map(|it| (it as u64).to_le_bytes());
        directory.extend([tag, span.as_flattened()].concat());
        rest.extend(section);
    }
    Library::from_bytes(seal(&[directory, rest].concat()))
}

fn code(blob: &[u8]) -> Result<Vec<u8>, Error> {
    Ok(holding(blob, b"more")?.find("a", "b", &[], Target::Msl)?.code().into())
}

fn zstd_blob(size: u32, frame: &[u8]) -> Vec<u8> {
    [&postcard::to_stdvec(&(1_u8, size, frame.len() as u32)).unwrap(), frame].concat()
}

#[test]
fn only_optional_sections_are_skipped() {
    assert_eq!(code(b"\x00\x02\x02hi").unwrap(), b"hi");
    assert!(matches!(holding(b"", b"MORE"), Err(Error::Damaged { is_archive: true, .. })));
}

#[test]
fn a_blob_must_have_the_size_that_it_states() {
    let frame = zstd::bulk::compress(&[0; 1 << 20], 1).unwrap();
    assert_eq!(code(&zstd_blob(1 << 20, &frame)).unwrap().len(), 1 << 20);
    // 8 GiB, if it were unpacked.
    let endless = frame.repeat(8 << 10);
    let lies = [
        zstd_blob(100, &frame),
        zstd_blob((1 << 20) + 1, &frame),
        zstd_blob(1 << 20, &endless),
        zstd_blob(u32::MAX, &endless),
        b"\x00\x03\x02hi".into(),
        b"\x00\x03\x03hi".into(),
        b"\x02\x00\x02\x02hi".into(),
    ];
    for blob in lies {
        assert!(matches!(code(&blob), Err(Error::Damaged { .. })));
    }
}

#[test]
fn a_file_of_another_length_is_refused() {
    let longer = [BASE, &[0]].concat();
    for file in (0..BASE.len()).map(|length| BASE[..length].to_vec()).chain([longer]) {
        assert!(matches!(Library::from_bytes(file), Err(Error::Damaged { .. })));
    }
    assert!(matches!(Library::from_bytes(b"#version 450"), Err(Error::NotAnArchive { .. })));
}

#[test]
fn a_changed_bit_is_always_found_and_never_gives_a_wrong_shader() {
    let right = contents(&Library::from_bytes(BASE).unwrap()).unwrap();
    let mut rng = Rng::with_seed(1);
    for at in (0..BASE.len()).filter(|at| !(200..BASE.len() - 50).contains(at) || at % 23 == 0) {
        let mut file = BASE.to_vec();
        file[at] ^= 1 << rng.u8(..8);
        let Ok(library) = Library::from_bytes(file) else { continue };
        for (name, found) in contents(&library).unwrap_or_default() {
            assert_eq!(right[&name], found);
        }
        assert!(matches!(library.verify(), Err(Error::Damaged { .. })), "byte {at}");
    }
}

#[test]
fn a_newer_major_version_is_named() {
    let with_version = |version: [u8; 4]| {
        let fields = [&BASE[..8], &version].concat();
        Library::from_bytes([&fields, &blake3::hash(&fields).as_bytes()[..4], &BASE[16..]].concat())
    };
    with_version([1, 0, 9, 0]).unwrap();
    let error = with_version([2, 0, 0, 0]).unwrap_err();
    assert!(matches!(error, Error::NewerFormat { version: 2, .. }));
    assert!(error.to_string().contains("archive format 2"));
}

#[test]
fn lies_behind_sound_checksums_give_errors() {
    let (mut rng, mut refused) = (Rng::with_seed(2), 0);
    for round in 0..1500 {
        let mut body = body([BASE, PATCH][round % 2]);
        for _ in 0..rng.u8(1..4) {
            let at = rng.usize(..body.len()) >> rng.u8(..6);
            body[at] = [0, 1, 0x7f, 0xff, rng.u8(..)][rng.usize(..5)];
        }
        let read = || {
            let mut library =
                Library::from_bytes(if round % 2 == 0 { seal(&body) } else { BASE.into() })?;
            if round % 2 == 1 {
                library.mount_bytes(seal(&body))?;
            }
            library.find("none", "main", &[], Target::Msl).unwrap_err();
            contents(&library)
        };
        refused += usize::from(read().is_err());
    }
    assert!((500..1500).contains(&refused), "{refused}");
}
