//! Tells other threads that the session has published an index.

use std::sync::{Arc, Condvar, Mutex};
#[cfg(feature = "listen")]
use std::{sync::PoisonError, time::Duration};

use crate::files::locked;

/// All its clones are one bell.
#[derive(Clone, Default)]
pub struct Bell(Arc<(Mutex<u64>, Condvar)>);

impl Bell {
    pub fn ring(&self) {
        *locked(&self.0.0) += 1;
        self.0.1.notify_all();
    }

    /// Sleeps until it has rung more than `heard` times, or for `limit`. Gives how often it has rung.
    #[cfg(feature = "listen")]
    pub fn wait(&self, heard: u64, limit: Duration) -> u64 {
        let waited = self.0.1.wait_timeout_while(locked(&self.0.0), limit, |rung| *rung == heard);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
