//! A compiled shader, and one thread of it on a stack of its own.

use std::ffi::c_void;
use std::path::Path;
use std::ptr::{self, NonNull};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use libloading::Library;

use super::message::Message;

/// Unoptimised code gives every temporary its own place.
const STACK_SIZE: usize = 16 << 20;

type Sender = Yielder<(), NonNull<Message>>;

#[repr(C)]
struct Invocation {
    send: extern "C" fn(&Sender, NonNull<Message>),
    runner: *const Sender,
    lane: u32,
    simd_width: u32,
    has_quads: u32,
    frame: *mut c_void,
}

extern "C" fn send(sender: &Sender, message: NonNull<Message>) {
    sender.suspend(message);
}

pub struct Program {
    invoke: unsafe extern "C" fn(*mut Invocation),
    _library: Library,
}

impl Program {
    pub fn load(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: `entry.h` defines `invoke` with this type, and the library outlives the pointer.
        unsafe {
            let library = Library::new(path)?;
            Ok(Self { invoke: *library.get(b"invoke")?, _library: library })
        }
    }
}

pub struct Lane<'a> {
    coroutine: Coroutine<(), NonNull<Message>, ()>,
    message: Option<NonNull<Message>>,
    _program: &'a Program,
}

impl<'a> Lane<'a> {
    /// `lane` is its index in its SIMD group.
    pub fn new(
        program: &'a Program,
        lane: u32,
        simd_width: u32,
        has_quads: bool,
    ) -> std::io::Result<Self> {
        let invoke = program.invoke;
        let run = move |runner: &Sender, ()| {
            let (has_quads, frame) = (has_quads.into(), ptr::null_mut());
            let mut invocation = Invocation { send, runner, lane, simd_width, has_quads, frame };
            // SAFETY: None in general: a shader can write anywhere, which is why workers run them.
            unsafe { invoke(&raw mut invocation) }
        };
        let coroutine = Coroutine::with_stack(DefaultStack::new(STACK_SIZE)?, run);
        Ok(Self { coroutine, message: None, _program: program })
    }

    /// Runs to its next message. `None` once it has finished.
    pub fn resume(&mut self) -> Option<&mut Message> {
        if !self.coroutine.done() {
            self.message = self.coroutine.resume(()).as_yield();
        }
        self.message_mut()
    }

    pub fn message(&self) -> Option<&Message> {
        // SAFETY: It is on the lane's stack, which rests until the next `resume`.
        self.message.map(|message| unsafe { message.as_ref() })
    }

    pub fn message_mut(&mut self) -> Option<&mut Message> {
        // SAFETY: As above.
        self.message.map(|mut message| unsafe { message.as_mut() })
    }
}

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        // SAFETY: Nothing on the stack owns anything, and the shader's frames cannot be unwound.
        unsafe { self.coroutine.force_reset() }
    }
}
