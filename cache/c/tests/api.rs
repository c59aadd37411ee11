//! What `examples/c` does not try: wrong calls, hot reload, and the header itself.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::{env, fs, slice};

use bake_cache::write::{
    Axis, EntryPoint, Lock, Notes, Partial, State, Store, TargetOutputs, archive,
};
use bake_cache_c::*;

const BASE: &[u8] = include_bytes!("../../tests/fixtures/archive-1/base.shaders");
const PATCH: &[u8] = include_bytes!("../../tests/fixtures/archive-1/patch.shaders");

unsafe fn text<'a>(pointer: *const c_char) -> &'a str {
    unsafe { CStr::from_ptr(pointer) }.to_str().unwrap()
}

#[test]
fn the_header_is_up_to_date() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs"));
    let mut header = Vec::new();
    bindings.generate().unwrap().write(&mut header);
    if env::var_os("BAKE_UPDATE_HEADER").is_some() {
        fs::write(folder.join("include/bake.h"), &header).unwrap();
    }
    assert!(
        fs::read(folder.join("include/bake.h")).unwrap() == header,
        "run this with BAKE_UPDATE_HEADER=1"
    );
}

#[test]
fn a_failure_has_a_number_and_a_text() {
    let (mut library, mut shader) = (std::ptr::dangling_mut(), null_mut());
    let check = |status, expected, words| unsafe {
        assert_eq!(status, expected);
        assert!(text(bake_error()).contains(words), "{}", text(bake_error()));
    };
    unsafe {
        check(bake_library_open(null(), &mut library), BAKE_BAD_ARGUMENT, "`path` is null");
        assert!(library.is_null());
        check(bake_library_open(c"\xff".as_ptr(), &mut library), BAKE_BAD_ARGUMENT, "not UTF-8");
        check(bake_library_open(c"none".as_ptr(), &mut library), BAKE_NO_CACHE, "none");
        check(bake_library_open(c"none".as_ptr(), null_mut()), BAKE_BAD_ARGUMENT, "`library`");
        check(bake_library_verify(null()), BAKE_BAD_ARGUMENT, "`library`");
        let mut open = |bytes: &[u8]| {
            bake_library_open_bytes(bytes.as_ptr().cast(), bytes.len(), &mut library)
        };
        check(open(&BASE[..99]), BAKE_DAMAGED, "cut short");
        check(open(PATCH), BAKE_WRONG_BASE, "is a patch");
        assert_eq!(open(BASE), BAKE_OK);

        let mut find = |value: *const c_char, target| {
            let choice = BakeChoice { axis: c"FOG".as_ptr(), value };
            bake_library_find(
                library,
                c"s7".as_ptr(),
                c"main".as_ptr(),
                &choice,
                1,
                target,
                &mut shader,
            )
        };
        check(find(null(), BAKE_MSL), BAKE_BAD_ARGUMENT, "`value` is null");
        check(find(c"0".as_ptr(), 9), BAKE_BAD_ARGUMENT, "not a target");
        check(find(c"9".as_ptr(), BAKE_MSL), BAKE_NOT_FOUND, "has no value 9");
        check(find(c"2".as_ptr(), BAKE_MSL), BAKE_NOT_BAKED, "skipped");
        assert_eq!(bake_library_mount_bytes(library, PATCH.as_ptr().cast(), PATCH.len()), BAKE_OK);
        assert_eq!(find(c"0".as_ptr(), BAKE_MSL), BAKE_OK);
        bake_library_close(library);
        let code: &[u8] =
            slice::from_raw_parts(bake_shader_code(shader).cast(), bake_shader_size(shader));
        assert!(code.starts_with(b"new 7 msl"));
        let (shaders, mut signature) = ([shader.cast_const(), null()], null_mut());
        let mut sign = |count| bake_root_signature_new(shaders.as_ptr(), count, &mut signature);
        check(sign(2), BAKE_BAD_ARGUMENT, "`shader` is null");
        check(sign(1), BAKE_INCOMPATIBLE, "dxil");
        bake_root_signature_free(signature);
        bake_shader_free(shader);

        assert!(bake_shader_reflection(null()).is_null() && bake_shader_size(null()) == 0);
        bake_shader_free(null_mut());
        bake_library_close(null_mut());
    }
}

#[test]
fn a_small_archive_cannot_list_without_limit() {
    let list = |axes: usize, check: &dyn Fn(BakeStatus, *const BakeOutput, usize)| unsafe {
        let values = (0..2000).map(|value| value.to_string()).collect();
        let mut axes = vec![Axis { name: "A".into(), values: vec!["0".into()] }; axes];
        axes[0].values = values;
        let state = State::Baked { code: [0; 32], reflection: [1; 32] };
        let variants = (0..2000).map(|variant| (variant, state)).collect();
        let targets = vec![TargetOutputs { target: "msl".into(), variants }];
        let entry = EntryPoint { name: "n".repeat(1000), entry: "main".into(), axes, targets };
        let bytes = archive::pack(&[entry], &|_| Some(b"{}".into()), None).unwrap().bytes;
        assert!(bytes.len() < 100_000);

        let (mut library, mut outputs, mut count) = (null_mut(), null(), 0);
        let opened = bake_library_open_bytes(bytes.as_ptr().cast(), bytes.len(), &mut library);
        assert_eq!(opened, BAKE_OK);
        let status = bake_library_outputs(library, &mut outputs, &mut count);
        check(status, outputs, count);
        bake_library_close(library);
    };
    list(2, &|status, outputs, count| unsafe {
        assert_eq!((status, count), (BAKE_OK, 2000));
        let last = &*outputs.add(1999);
        assert_eq!((last.name, text((*last.variant).value)), ((*outputs).name, "1999"));
    });
    list(10_000, &|status, outputs, count| {
        assert_eq!((status, outputs, count), (BAKE_TOO_LARGE, null(), 0));
    });
}

#[test]
fn a_poll_gives_changes_and_errors() {
    let folder = tempfile::tempdir().unwrap();
    let publish = |code: &[u8], error: Option<&str>| {
        let store = Store::open(&Lock::take(folder.path(), || {}).unwrap(), None).unwrap();
        let [code, reflection] = [code, b"{}"].map(|bytes| store.put_blob(bytes).unwrap());
        let targets = vec![TargetOutputs {
            target: "dxil".into(),
            variants: vec![(0, State::Baked { code, reflection })],
        }];
        let entry =
            EntryPoint { name: "sky".into(), entry: "main".into(), axes: Vec::new(), targets };
        let errors = error.map(|message| {
            let mut error = bake_cache::Diagnostic::default();
            (error.message, error.line) = (message.into(), Some(3));
            error
        });
        let notes = Notes { errors: Vec::from_iter(errors), partial: None };
        store.publish_noted(vec![entry], notes).unwrap();
    };
    publish(b"old", None);
    let (path, mut library) = (CString::new(folder.path().to_str().unwrap()).unwrap(), null_mut());
    unsafe {
        assert_eq!(bake_library_open(path.as_ptr(), &mut library), BAKE_OK);
        let poll = || {
            let mut poll = MaybeUninit::uninit();
            assert_eq!(bake_library_poll(library, poll.as_mut_ptr()), BAKE_OK);
            poll.assume_init()
        };
        let counts = |poll: &BakePoll| (poll.change_count, poll.errors_changed, poll.error_count);
        assert_eq!(counts(&poll()), (0, false, 0));

        publish(b"new", Some("wrong"));
        let found = poll();
        assert_eq!(counts(&found), (1, true, 1));
        let (BakeChange { output, kind }, error) = (&*found.changes, &*found.errors);
        assert_eq!(
            (text(output.name), output.target, *kind),
            ("sky", BAKE_DXIL, BAKE_CHANGED_CODE)
        );
        assert_eq!((text(error.message), error.line), ("wrong", 3));

        publish(b"new", None);
        assert_eq!(counts(&poll()), (0, true, 0));
        bake_library_close(library);
    }
}

#[test]
fn vulkan_requirements_come_as_lists_of_names() {
    let json = br#"{"target":"spirv","host":{"version":"1.0","features":["Float16","Future"]}}"#;
    let variants = vec![(0, State::Baked { code: [0; 32], reflection: [1; 32] })];
    let targets = vec![TargetOutputs { target: "spirv".into(), variants }];
    let entry = EntryPoint { name: "a".into(), entry: "main".into(), axes: Vec::new(), targets };
    let bytes = archive::pack(&[entry], &|_| Some(json.into()), None).unwrap().bytes;
    let (mut library, mut shader, mut needs) = (null_mut(), null_mut(), null_mut());
    unsafe {
        bake_library_open_bytes(bytes.as_ptr().cast(), bytes.len(), &mut library);
        let (name, entry) = (c"a".as_ptr(), c"main".as_ptr());
        bake_library_find(library, name, entry, null(), 0, BAKE_SPIRV, &mut shader);
        assert_eq!(bake_vulkan_requirements_new(&shader.cast_const(), 1, &mut needs), BAKE_OK);
        bake_shader_free(shader);
        bake_library_close(library);
        let names =
            |list: &BakeNames| Vec::from_iter((0..list.count).map(|at| text(*list.names.add(at))));
        let found = &*needs;
        assert_eq!(found.api_version, 1 << 22);
        assert_eq!(names(&found.features), ["shaderFloat16"]);
        assert_eq!(names(&found.extensions), ["VK_KHR_shader_float16_int8"]);
        assert_eq!(names(&found.instance_extensions), ["VK_KHR_get_physical_device_properties2"]);
        assert_eq!((names(&found.unknown), found.possible_features.count), (vec!["Future"], 0));
        bake_vulkan_requirements_free(needs);
        assert_eq!(bake_vulkan_requirements_new(&null(), 1, &mut needs), BAKE_BAD_ARGUMENT);
        assert!(needs.is_null());
    }
}

#[test]
fn a_request_is_pending_until_a_poll_says_what_became_of_it() {
    let folder = tempfile::tempdir().unwrap();
    let publish = |variants| {
        let store = Store::open(&Lock::take(folder.path(), || {}).unwrap(), None).unwrap();
        let axes = vec![Axis { name: "FOG".into(), values: vec!["0".into(), "1".into()] }];
        let targets = vec![TargetOutputs { target: "spirv".into(), variants }];
        let entry = EntryPoint { name: "sky".into(), entry: "main".into(), axes, targets };
        let mut error = bake_cache::Diagnostic::default();
        error.rendered = "no fog here".into();
        let notes = Notes { errors: vec![error], partial: Some(Partial::default()) };
        store.publish_noted(vec![entry], notes).unwrap();
    };
    publish(Vec::new());
    let (path, mut library) = (CString::new(folder.path().to_str().unwrap()).unwrap(), null_mut());
    let (name, entry, mut shader) = (c"sky".as_ptr(), c"main".as_ptr(), std::ptr::dangling_mut());
    let fog = &BakeChoice { axis: c"FOG".as_ptr(), value: c"1".as_ptr() };
    unsafe {
        assert_eq!(bake_library_open(path.as_ptr(), &mut library), BAKE_OK);
        let status = bake_library_request(library, name, entry, fog, 1, BAKE_SPIRV, &mut shader);
        assert_eq!((status, shader), (BAKE_OK, null_mut()));
        let status = bake_library_wait(library, name, entry, fog, 1, BAKE_SPIRV, 1, &mut shader);
        assert_eq!(status, BAKE_TIMED_OUT);

        publish(vec![(1, State::Failed)]);
        let mut poll = MaybeUninit::uninit();
        assert_eq!(bake_library_poll(library, poll.as_mut_ptr()), BAKE_OK);
        let poll = poll.assume_init();
        assert_eq!(poll.failed_request_count, 1);
        let BakeFailedRequest { output, reason } = &*poll.failed_requests;
        assert_eq!((text(output.name), text((*output.variant).value)), ("sky", "1"));
        assert!(text(*reason).ends_with("no fog here"), "{}", text(*reason));
        bake_library_close(library);
    }
}
