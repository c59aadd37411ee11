//! Atomics on buffers and images, and the counters of structured buffers.

use super::Resources;
use super::view::require_writable;
use crate::llvm::Atomic;
use crate::lower::context::{Context, Descriptor};
use crate::lower::prelude::*;
use crate::shader::{ResourceKind, View};

pub fn on_resource(
    code: &Builder,
    atomic: Atomic,
    handle: Value,
    at: [Value; 3],
    value: Value,
) -> Value {
    let operation = code.int(match atomic {
        Atomic::Add => 0,
        Atomic::And => 1,
        Atomic::Or => 2,
        Atomic::Xor => 3,
        Atomic::SignedMin => 4,
        Atomic::SignedMax => 5,
        Atomic::UnsignedMin => 6,
        Atomic::UnsignedMax => 7,
        Atomic::Exchange => 8,
    });
    let arguments = [handle, operation, at[0], at[1], at[2], value];
    code.call(Intrinsic::AtomicBinary, code.type_of(value), &arguments)
}

/// The buffer that `counter` is the counter of, if it is one.
pub fn counter_owner(cx: &Context, counter: Descriptor) -> Option<Descriptor> {
    let bindings = &cx.options.bindings;
    let variable = counter.variable.filter(|variable| !bindings.contains_key(variable))?;
    let (&owner, _) = bindings.iter().find(|(_, binding)| binding.counter == Some(variable))?;
    Some(Descriptor { variable: Some(owner), ..counter })
}

impl Resources {
    /// Adds `step` to a buffer's counter, and gives the old count.
    pub fn count(&mut self, cx: &Context, buffer: Descriptor, step: Option<i64>) -> Result<Values> {
        let (code, variable) = (cx.code, buffer.variable()?);
        let view = self.view(cx, variable)?;
        require_writable(cx, buffer, view)?;
        let (Some(step @ (1 | -1)), ResourceKind::StructuredBuffer) = (step, view.kind) else {
            return unsupported("using a counter except to count a structured buffer by one");
        };
        let goes_up = step == 1;
        if *self.counter_directions.entry(variable).or_insert(goes_up) != goes_up {
            return unsupported("counting one buffer both up and down");
        }
        let handle = self.handle_as(cx, buffer, View { has_counter: true, ..view })?;
        let count =
            code.call(Intrinsic::UpdateCounter, Type::VOID, &[handle, code.byte(step as u32)]);
        // When counting down, Direct3D gives the new count, but SPIR-V's atomic gives the old one.
        Ok(smallvec![code.add(count, code.int((!goes_up).into()))])
    }

    /// A resource with 64-bit atomics says so in its metadata.
    pub fn note_wide_atomic(&mut self, handle: Value) {
        if let Some(resource) = self.handles[&handle].resource {
            self.declared[resource].has_wide_atomics = true;
        }
    }
}
