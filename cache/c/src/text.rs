//! Passes strings and arrays to and from C, and refuses null pointers.

use std::any::Any;
use std::ffi::{CStr, CString, c_char};

use crate::status::Failure;

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str, Failure> {
    not_null(pointer, name)?;
    let text = unsafe { CStr::from_ptr(pointer) };
    text.to_str().map_err(|_| Failure::bad(name, "not UTF-8"))
}

pub unsafe fn list<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T], Failure> {
    if count == 0 {
        return Ok(&[]);
    }
    not_null(pointer, name)?;
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

fn not_null<T>(pointer: *const T, name: &str) -> Result<(), Failure> {
    required((!pointer.is_null()).then_some(()), name)
}

pub fn required<T>(value: Option<T>, name: &str) -> Result<T, Failure> {
    value.ok_or_else(|| Failure::bad(name, "null"))
}

/// Sets an out parameter, which may be uninitialised, to `empty`, and gives a reference to it.
pub unsafe fn cleared<'a, T>(result: *mut T, empty: T, name: &str) -> Result<&'a mut T, Failure> {
    not_null(result, name)?;
    unsafe {
        result.write(empty);
        Ok(&mut *result)
    }
}

/// Owns the strings and arrays that C has pointers to, until it is dropped.
#[derive(Default)]
pub struct Arena(Vec<Box<dyn Any>>);

impl Arena {
    pub fn text(&mut self, text: &str) -> *const c_char {
        self.list(c_string(text).into_bytes_with_nul()).0.cast()
    }

    /// Keeps `items`. The pointer stays valid, because moving a `Vec` does not move its items.
    pub fn list<T: 'static>(&mut self, items: Vec<T>) -> (*const T, usize) {
        let list = (if items.is_empty() { std::ptr::null() } else { items.as_ptr() }, items.len());
        self.0.push(Box::new(items));
        list
    }
}
