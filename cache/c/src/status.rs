//! Failures, as numbers and text.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use bake_cache::Error;

use crate::text::c_string;

/// How a call went. Anything but `BAKE_OK` is a failure, and later releases may add more.
pub type BakeStatus = u32;
pub const BAKE_OK: BakeStatus = 0;
/// A pointer is null, a text is not UTF-8, or a number means nothing.
pub const BAKE_BAD_ARGUMENT: BakeStatus = 1;
/// A fault in the loader, or a failure that has no number yet.
pub const BAKE_INTERNAL: BakeStatus = 2;
pub const BAKE_IO: BakeStatus = 3;
/// There is no archive at the path, and nothing was baked there.
pub const BAKE_NO_CACHE: BakeStatus = 4;
pub const BAKE_DAMAGED: BakeStatus = 5;
pub const BAKE_NEWER_FORMAT: BakeStatus = 6;
pub const BAKE_NOT_AN_ARCHIVE: BakeStatus = 7;
pub const BAKE_WRONG_BASE: BakeStatus = 8;
pub const BAKE_NOT_A_PATCH: BakeStatus = 9;
/// There is no such shader, entry point, variant or target.
pub const BAKE_NOT_FOUND: BakeStatus = 10;
/// The bake failed on this output, skipped it or left it for later.
pub const BAKE_NOT_BAKED: BakeStatus = 11;
/// The list of outputs would pass 256 MiB.
pub const BAKE_TOO_LARGE: BakeStatus = 12;
/// The shaders cannot share a root signature, or one of them is not DXIL.
pub const BAKE_INCOMPATIBLE: BakeStatus = 13;
/// `bake_library_wait` gave up. The request stands.
pub const BAKE_TIMED_OUT: BakeStatus = 14;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

pub(crate) struct Failure(pub BakeStatus, pub String);

impl Failure {
    pub fn bad(name: &str, problem: &str) -> Self {
        Self(BAKE_BAD_ARGUMENT, format!("`{name}` is {problem}"))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Io { .. } => BAKE_IO,
            Error::NoCache { .. } => BAKE_NO_CACHE,
            Error::Damaged { .. } => BAKE_DAMAGED,
            Error::NewerFormat { .. } => BAKE_NEWER_FORMAT,
            Error::NotAnArchive { .. } => BAKE_NOT_AN_ARCHIVE,
            Error::WrongBase { .. } => BAKE_WRONG_BASE,
            Error::NotAPatch { .. } => BAKE_NOT_A_PATCH,
            Error::NotFound { .. } => BAKE_NOT_FOUND,
            Error::NotBaked { .. } => BAKE_NOT_BAKED,
            Error::TimedOut { .. } => BAKE_TIMED_OUT,
            _ => BAKE_INTERNAL,
        };
        Self(status, error.to_string())
    }
}

/// Runs a function's body, so that no panic reaches its caller.
pub(crate) fn guarded(body: impl FnOnce() -> Result<(), Failure>) -> BakeStatus {
    let result = catch_unwind(AssertUnwindSafe(body));
    let Err(Failure(status, message)) =
        result.unwrap_or_else(|_| Err(Failure(BAKE_INTERNAL, "the shader loader panicked".into())))
    else {
        return BAKE_OK;
    };
    let _ = LAST_ERROR.try_with(|last| last.replace(c_string(&message)));
    status
}

/// The message of this thread's last failure. It is valid until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn bake_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guarded(|| panic!("planted")), BAKE_INTERNAL);
        assert_eq!(
            unsafe { std::ffi::CStr::from_ptr(bake_error()) },
            c"the shader loader panicked"
        );
    }
}
