//! Archives that are damaged, or that lie behind sound checksums.

use bake_cache::write::archive::{Transform, seal};
use bake_cache::{Error, Library, Target};
use fastrand::Rng;

use crate::archive::contents;

const BASE: &[u8] = include_bytes!("../fixtures/archive-1/base.shaders");
const PATCH: &[u8] = include_bytes!("../fixtures/archive-1/patch.shaders");
const BASE_2: &[u8] = include_bytes!("../fixtures/archive-2/base.shaders");
const PATCH_2: &[u8] = include_bytes!("../fixtures/archive-2/patch.shaders");

fn body(file: &[u8]) -> Vec<u8> {
    file[56..][..u64::from_le_bytes(file[48..56].try_into().unwrap()) as usize].to_vec()
}

/// An archive with the shader `a:b`, whose code is `blob`, and with one more section.
fn holding(blob: &[u8], extra: &[u8; 4]) -> Result<Library, Error> {
    let record = b"\x01a\x01b\x00\x00\x00\x01\x03msl\x01";
    let data = [b"\x00\x02\x02{}", blob].concat();
    with_sections(1, record, &[(b"ROWS", &[0, 1, 1, 0, 7, 2]), (extra, &[9]), (b"DATA", &data)])
}

fn with_sections(
    version: u16,
    record: &[u8],
    others: &[(&[u8; 4], &[u8])],
) -> Result<Library, Error> {
    let entries = [&[1, 0, 0, 0], &(record.len() as u32).to_le_bytes(), record].concat();
    let (mut directory, mut rest) = (vec![4, 0, 0, 0], Vec::<u8>::new());
    for &(tag, section) in [(b"ENTR", &entries[..])].iter().chain(others) {
        let span = [84 + rest.len(), section.len()].map(|it| (it as u64).to_le_bytes());
        directory.extend([tag, span.as_flattened()].concat());
        rest.extend(section);
    }
    Library::from_bytes(seal(&[directory, rest].concat(), version))
}

/// The code of the last of `blobs`, in format 2. The first is also the dictionary.
fn code_of_last(blobs: &[&[u8]]) -> Result<Vec<u8>, Error> {
    code_of_record(b"\x01a\x01b\x00\x00\x01\x01\x00\x00\x01\x03msl", blobs)
}

fn code_of_record(record: &[u8], blobs: &[&[u8]]) -> Result<Vec<u8>, Error> {
    let data = [&b"\x00\x02\x02\x00{}"[..], &blobs.concat()].concat();
    let address = (2 + data.len() - blobs[blobs.len() - 1].len()) as u32;
    let rows = [&[0, 4, 1, 0], &address.to_le_bytes()[..], &[2]].concat();
    let sections = [(b"ROWS", &rows[..]), (b"DICT", b"\x01\x03msl\x08"), (b"DATA", &data)];
    Ok(with_sections(2, record, &sections)?.find("a", "b", &[], Target::Msl)?.code().into())
}

/// A blob that gives `hi`, against the sibling that starts `distance` bytes before it.
fn after(distance: u8) -> Vec<u8> {
    let frame = zstd::bulk::compress(b"hi", 1).unwrap();
    [&[4, distance, 2, frame.len() as u8, 0], &frame[..]].concat()
}

fn is_damaged(found: Result<Vec<u8>, Error>) -> bool {
    matches!(found, Err(Error::Damaged { is_archive: true, .. }))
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

const HELLO: &[u8] = b"\x00\x05\x05\x00hello";

#[test]
fn a_chain_of_siblings_is_short_and_leads_back() {
    let (first, next) = (after(HELLO.len() as u8), after(after(0).len() as u8));
    assert_eq!(code_of_last(&[HELLO, &first, &next, &next]).unwrap(), b"hi");
    assert!(is_damaged(code_of_last(&[HELLO, &first, &next, &next, &next])));
    for distance in [0, 1, 127] {
        assert!(is_damaged(code_of_last(&[HELLO, &after(distance)])));
    }
}

#[test]
fn a_form_must_lie_within_its_dictionary() {
    assert_eq!(code_of_last(&[HELLO, b"\x03\x00\x01\x04\x00"]).unwrap(), b"ello");
    let too_long = b"\x03\x00\x02\x04\x00";
    let too_far = b"\x03\x00\xff\xff\xff\xff\x0f\x04\x00";
    for blob in [&too_long[..], too_far, b"\x03\x01\x01\x04\x00"] {
        assert!(is_damaged(code_of_last(&[HELLO, blob])));
    }
    // Dictionaries that need themselves.
    assert!(is_damaged(code_of_last(&[b"\x03\x00\x00\x01\x00"])));
    assert!(is_damaged(code_of_last(&[b"\x02\x00\x01\x01\x00x"])));
}

#[test]
fn a_transform_cannot_ask_for_much_memory() {
    let blob = |transform: Transform, form: &[u8], size: u32| {
        let frame = zstd::bulk::compress(form, 1).unwrap();
        let header = (1_u8, form.len() as u32, frame.len() as u32, transform, size);
        code_of_last(&[&[postcard::to_stdvec(&header).unwrap(), frame].concat()])
    };
    assert_eq!(blob(Transform::Json, &vec![b' '; 8 << 20], 8 << 20).unwrap().len(), 8 << 20);
    assert!(is_damaged(blob(Transform::Json, &vec![b' '; (8 << 20) + 1], (8 << 20) + 1)));
    // Parts that give nothing.
    assert_eq!(blob(Transform::Dxil, &[0; 300], 0).unwrap(), b"");
    assert!(is_damaged(blob(Transform::Dxil, &vec![0; 18 << 20], 0)));
    // More ids than the code could use.
    assert!(is_damaged(blob(Transform::Spirv, &[0; 300], 0)));
    assert!(is_damaged(blob(Transform::Text, &[0; 300], 0)));
}

#[test]
fn only_a_small_shape_is_shared() {
    let with_shape = |shape: &[u8], size: u16| {
        let head = postcard::to_stdvec(&("a", "b", false, 0_u8, &[1_u8][..], Some((20_u8, size))));
        let mut record = head.unwrap();
        record.resize(20, 0);
        record.extend(shape);
        record.resize(5000, 0);
        code_of_record(&record, &[HELLO])
    };
    assert_eq!(with_shape(b"\x00\x01\x03msl", 4096).unwrap(), b"hello");
    assert!(is_damaged(with_shape(b"\x00\x01\x03msl", 4097)));
    assert!(is_damaged(with_shape(b"\x00\x02\x03msl\x04dxil", 20)));
}

#[test]
fn formats_do_not_mix() {
    let mut library = Library::from_bytes(BASE).unwrap();
    assert!(matches!(library.mount_bytes(seal(&body(PATCH), 2)), Err(Error::Damaged { .. })));
    let frame = zstd::bulk::compress(b"hi", 1).unwrap();
    assert!(is_damaged(code(&[&[4, 5, 2, frame.len() as u8], &frame[..]].concat())));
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
    [BASE, BASE_2].into_iter().for_each(change_bits);
}

fn change_bits(base: &'static [u8]) {
    let right = contents(&Library::from_bytes(base).unwrap()).unwrap();
    let mut rng = Rng::with_seed(1);
    for at in (0..base.len()).filter(|at| !(200..base.len() - 50).contains(at) || at % 23 == 0) {
        let mut file = base.to_vec();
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
    assert!(matches!(with_version([0; 4]), Err(Error::Damaged { .. })));
    let error = with_version([3, 0, 0, 0]).unwrap_err();
    assert!(matches!(error, Error::NewerFormat { version: 3, .. }));
    assert!(error.to_string().contains("archive format 3"));
}

#[test]
fn lies_behind_sound_checksums_give_errors() {
    lie_about(1, BASE, PATCH);
    lie_about(2, BASE_2, PATCH_2);
}

fn lie_about(version: u16, base: &'static [u8], patch: &[u8]) {
    let (mut rng, mut refused) = (Rng::with_seed(2), 0);
    for round in 0..1500 {
        let mut body = body([base, patch][round % 2]);
        for _ in 0..rng.u8(1..4) {
            let at = rng.usize(..body.len()) >> rng.u8(..6);
            body[at] = [0, 1, 0x7f, 0xff, rng.u8(..)][rng.usize(..5)];
        }
        let read = || {
            let mut library = Library::from_bytes(if round % 2 == 0 {
                seal(&body, version)
            } else {
                base.into()
            })?;
            if round % 2 == 1 {
                library.mount_bytes(seal(&body, version))?;
            }
            library.find("none", "main", &[], Target::Msl).unwrap_err();
            contents(&library)
        };
        refused += usize::from(read().is_err());
    }
    assert!((500..1500).contains(&refused), "{refused}");
}
