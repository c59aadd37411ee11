//! Following a watcher over a network.

use std::ffi::c_char;
use std::ptr::null_mut;
use std::time::Duration;

use bake_cache::{ConnectOptions, Error, Library};

use crate::library::{BakeLibrary, BakeTarget, TARGETS};
use crate::status::{BakeStatus, Failure, guarded};
use crate::text::{cleared, list, text};

/// The watcher cannot be reached, refuses the game, or is not understood.
pub const BAKE_NO_CONNECTION: BakeStatus = 15;

/// Follows `bake watch --listen` at `HOST:PORT`, and waits up to `milliseconds` for its first bake.
/// `token` may be null. Only `targets` are downloaded, or all if there are none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_library_connect(
    address: *const c_char,
    token: *const c_char,
    targets: *const BakeTarget,
    target_count: usize,
    milliseconds: u32,
    library: *mut *mut BakeLibrary,
) -> BakeStatus {
    guarded(|| unsafe {
        let result = cleared(library, null_mut(), "library")?;
        let token = (!token.is_null()).then(|| text(token, "token")).transpose()?;
        let mut options = ConnectOptions::default();
        options.timeout = Duration::from_millis(milliseconds.into());
        for &target in list(targets, target_count, "targets")? {
            let known = TARGETS.iter().find(|it| it.0 == target);
            let known = known.ok_or_else(|| Failure::bad("targets", "not a list of targets"))?;
            options.targets.push(known.1);
        }
        let library = match Library::connect_with(text(address, "address")?, token, &options) {
            Err(Error::Connection { message, .. }) => Err(Failure(BAKE_NO_CONNECTION, message)),
            other => other.map_err(Failure::from),
        }?;
        let (listed, polled) = Default::default();
        *result = Box::into_raw(Box::new(BakeLibrary { library, listed, polled }));
        Ok(())
    })
}
