//! What a library holds, and what has changed in it.

use std::collections::HashMap;
use std::ffi::c_char;
use std::ptr::null;

use bake_cache::{Change, ChangeKind, Diagnostic, Event, Target};

use crate::library::{BakeChoice, BakeLibrary, BakeTarget, TARGETS};
use crate::status::{BAKE_TOO_LARGE, BakeStatus, Failure, guarded};
use crate::text::{Arena, cleared, required};

pub type BakeChangeKind = u32;
/// The reflection is the same, so layouts and buffers still fit.
pub const BAKE_CHANGED_CODE: BakeChangeKind = 0;
pub const BAKE_CHANGED_INTERFACE: BakeChangeKind = 1;
pub const BAKE_ADDED: BakeChangeKind = 2;
pub const BAKE_REMOVED: BakeChangeKind = 3;

/// The name of an output, as `bake_library_find` takes it.
#[repr(C)]
pub struct BakeOutput {
    pub name: *const c_char,
    pub entry: *const c_char,
    pub variant: *const BakeChoice,
    pub variant_count: usize,
    pub target: BakeTarget,
}

#[repr(C)]
pub struct BakeChange {
    pub output: BakeOutput,
    pub kind: BakeChangeKind,
}

/// An error of a bake.
#[repr(C)]
pub struct BakeDiagnostic {
    pub message: *const c_char,
    /// From the folder of bake.toml, or empty.
    pub file: *const c_char,
    /// From 1, or 0 if it has none.
    pub line: u32,
    pub column: u32,
    /// The whole message as `bake` prints it, with the source line and the advice.
    pub rendered: *const c_char,
}

/// An output that `bake_library_request` asked for, and that will not come as the project stands.
#[repr(C)]
pub struct BakeFailedRequest {
    pub output: BakeOutput,
    /// Why, with the compiler's errors as `bake` prints them.
    pub reason: *const c_char,
}

#[repr(C)]
pub struct BakePoll {
    /// Replace all these shaders before the next draw: linked stages must come from the same bake.
    pub changes: *const BakeChange,
    pub change_count: usize,
    /// Whether `errors` replaces the last poll's list. An empty one then means that all is mended.
    pub errors_changed: bool,
    pub errors: *const BakeDiagnostic,
    pub error_count: usize,
    pub failed_requests: *const BakeFailedRequest,
    pub failed_request_count: usize,
}

/// A small archive can list many outputs with thousands of axes each, so the list needs a limit.
const MAX_LISTING_SIZE: usize = 256 << 20;

/// The C copy of each string, by the original's address and length, since outputs repeat names.
type Copies = HashMap<(*const u8, usize), *const c_char>;

/// An output's name for C. The strings must not move or be freed while `copies` is in use.
fn output<S: AsRef<str>>(
    arena: &mut Arena,
    copies: &mut Copies,
    [name, entry]: [&str; 2],
    variant: &[(S, S)],
    target: Target,
) -> Option<BakeOutput> {
    let target = TARGETS.iter().find(|it| it.1 == target)?.0;
    let mut text =
        |text: &str| *copies.entry((text.as_ptr(), text.len())).or_insert_with(|| arena.text(text));
    let (name, entry) = (text(name), text(entry));
    let choices = variant
        .iter()
        .map(|(axis, value)| BakeChoice { axis: text(axis.as_ref()), value: text(value.as_ref()) });
    let choices = choices.collect();
    let (variant, variant_count) = arena.list(choices);
    Some(BakeOutput { name, entry, variant, variant_count, target })
}

fn change(arena: &mut Arena, copies: &mut Copies, from: &Change) -> Option<BakeChange> {
    let output = output(arena, copies, [&from.name, &from.entry], &from.variant, from.target)?;
    let kind = match from.kind {
        ChangeKind::Code => BAKE_CHANGED_CODE,
        ChangeKind::Added => BAKE_ADDED,
        ChangeKind::Removed => BAKE_REMOVED,
        _ => BAKE_CHANGED_INTERFACE,
    };
    Some(BakeChange { output, kind })
}

fn diagnostic(arena: &mut Arena, error: &Diagnostic) -> BakeDiagnostic {
    BakeDiagnostic {
        message: arena.text(&error.message),
        file: arena.text(error.file.as_deref().unwrap_or_default()),
        line: error.line.unwrap_or(0),
        column: error.column.unwrap_or(0),
        rendered: arena.text(&error.rendered),
    }
}

/// Lists every output. The list is valid until this is called again, or the library is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_library_outputs(
    library: *mut BakeLibrary,
    outputs: *mut *const BakeOutput,
    count: *mut usize,
) -> BakeStatus {
    guarded(|| {
        let (outputs, count) =
            unsafe { (cleared(outputs, null(), "outputs")?, cleared(count, 0, "count")?) };
        let BakeLibrary { library, listed, .. } = required(unsafe { library.as_mut() }, "library")?;
        *listed = Arena::default();
        let (mut all, mut copies, mut size) = (Vec::new(), Copies::new(), 0);
        for it in library.outputs() {
            size += size_of::<BakeOutput>() + it.variant.len() * size_of::<BakeChoice>();
            if size > MAX_LISTING_SIZE {
                *listed = Arena::default();
                let message = "the list of outputs would pass the limit of 256 MiB";
                return Err(Failure(BAKE_TOO_LARGE, message.into()));
            }
            all.extend(output(listed, &mut copies, [it.name, it.entry], &it.variant, it.target));
        }
        (*outputs, *count) = listed.list(all);
        Ok(())
    })
}

/// Moves a cache on to the latest bake, and says what differs. Call it once a frame. The lists are
/// valid until this is called again, or the library is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_library_poll(
    library: *mut BakeLibrary,
    poll: *mut BakePoll,
) -> BakeStatus {
    guarded(|| {
        let nothing = BakePoll {
            changes: null(),
            change_count: 0,
            errors_changed: false,
            errors: null(),
            error_count: 0,
            failed_requests: null(),
            failed_request_count: 0,
        };
        let poll = unsafe { cleared(poll, nothing, "poll") }?;
        let BakeLibrary { library, polled, .. } = required(unsafe { library.as_mut() }, "library")?;
        *polled = Arena::default();
        let mut failed = Vec::new();
        for event in library.poll() {
            match event {
                Event::Changed { changes, .. } => {
                    let mut copies = Copies::new();
                    let changes = changes.iter().filter_map(|it| change(polled, &mut copies, it));
                    let changes = changes.collect();
                    (poll.changes, poll.change_count) = polled.list(changes);
                }
                Event::Failed { diagnostics, .. } => {
                    let errors = diagnostics.iter().map(|it| diagnostic(polled, it)).collect();
                    (poll.errors, poll.error_count) = polled.list(errors);
                    poll.errors_changed = true;
                }
                Event::RequestFailed { name, entry, variant, target, reason, .. } => {
                    let output =
                        output(polled, &mut Copies::new(), [&name, &entry], &variant, target);
                    let reason = polled.text(&reason);
                    failed.extend(output.map(|output| BakeFailedRequest { output, reason }));
                }
                Event::Recovered => poll.errors_changed = true,
                _ => {}
            }
        }
        (poll.failed_requests, poll.failed_request_count) = polled.list(failed);
        Ok(())
    })
}
