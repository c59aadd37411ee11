//! The place at which glslang hands a text to its preprocessor. Its API has no way in, so the linker
//! makes one.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{c_int, c_void};

/// Lets the translator shorten glslang's built-ins, in a program for Linux. Its build script must
/// give the linker `--wrap` with the name below, which is `TPpContext::setInput`.
#[macro_export]
macro_rules! hook_glslang {
    () => {
        #[cfg(target_os = "linux")]
        #[allow(unsafe_code)]
        mod glslang_hook {
            use std::ffi::c_void;

            unsafe extern "C" {
                #[link_name = "__real__ZN7glslang10TPpContext8setInputERNS_13TInputScannerEb"]
                fn set_input(context: *mut c_void, scanner: *mut c_void, is_late: bool);
            }

            #[unsafe(export_name = "__wrap__ZN7glslang10TPpContext8setInputERNS_13TInputScannerEb")]
            unsafe extern "C" fn wrap(context: *mut c_void, scanner: *mut c_void, is_late: bool) {
                // SAFETY: only glslang calls this, with the arguments of the real function.
                unsafe {
                    $crate::shorten_glslang_input(scanner);
                    set_input(context, scanner, is_late);
                }
            }
        }
    };
}

/// The start of glslang's `TInputScanner`. The manifest pins glslang's version, so check this against
/// `Scan.h` when that changes.
#[repr(C)]
struct Scanner {
    virtual_table: *const c_void,
    count: c_int,
    texts: *mut *const u8,
    lengths: *mut usize,
}

thread_local! {
    /// glslang has finished with one text before it takes the next.
    static IN_USE: RefCell<String> = RefCell::default();
}

/// # Safety
/// `scanner` is a `TInputScanner` that has read nothing yet.
#[doc(hidden)]
pub unsafe fn shorten_glslang_input(scanner: *mut c_void) {
    // SAFETY: a scanner has at least one text. The two arrays are its caller's own variables.
    let (count, text, length) = unsafe {
        let Scanner { count, texts, lengths, .. } = *scanner.cast();
        (count, &mut *texts, &mut *lengths)
    };
    // SAFETY: the text has that length, and outlives the scanner.
    let first = str::from_utf8(unsafe { std::slice::from_raw_parts(*text, *length) });
    if let Some(short) = first.ok().and_then(|first| super::shortened(first, count == 1)) {
        *length = short.len();
        // glslang prints built-ins that it cannot parse, as a C string.
        IN_USE.set(short + "\0");
        *text = IN_USE.with_borrow(|short| short.as_ptr());
    }
}
