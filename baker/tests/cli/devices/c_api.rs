//! `bake_library_connect`.

use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};

use bake_cache_c::*;

use super::{TOKEN_VARIABLE, command, listening, project};

#[test]
#[allow(unsafe_code)]
fn a_game_in_c_connects_and_waits_for_a_variant() {
    let (project, token) = (project(), c"sixteen-letters!");
    let mut command = command(&project, &["--on-demand", "--listen=0"]);
    let (_watcher, address) = listening(command.env(TOKEN_VARIABLE, token.to_str().unwrap()));
    let (address, mut library, mut shader) =
        (CString::new(address).unwrap(), null_mut(), null_mut());
    unsafe {
        let mut connect = |token, target| {
            bake_library_connect(address.as_ptr(), token, &target, 1, 120_000, &mut library)
        };
        assert_eq!(connect(token.as_ptr(), 99), BAKE_BAD_ARGUMENT);
        assert_eq!(connect(null(), BAKE_SPIRV), BAKE_NO_CONNECTION);
        assert!(CStr::from_ptr(bake_error()).to_str().unwrap().contains("as a token"));
        assert_eq!(connect(token.as_ptr(), BAKE_SPIRV), BAKE_OK);

        let [name, entry, axis, value] = [c"a.frag", c"main", c"N", c"2"].map(CStr::as_ptr);
        let choice = BakeChoice { axis, value };
        let status =
            bake_library_wait(library, name, entry, &choice, 1, BAKE_SPIRV, 120_000, &mut shader);
        assert!(status == BAKE_OK && !shader.is_null());
        bake_library_close(library);
        bake_shader_free(shader);
    }
}
