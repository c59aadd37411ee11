//! A thread that polls long work, to enforce limits. Short work does not pay for waking it.

use std::io;
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::files::locked;

pub struct Sentry<T> {
    post: Arc<Mutex<Post<T>>>,
    thread: Thread,
}

struct Post<T> {
    /// What `look` needs to know of the running work.
    work: Option<T>,
    is_parked: bool,
}

impl<T: Send + 'static> Sentry<T> {
    /// `look` is called each `interval` while there is work.
    pub fn start(
        interval: Duration,
        mut look: impl FnMut(&mut T) + Send + 'static,
    ) -> io::Result<Self> {
        let post = Arc::new(Mutex::new(Post { work: None, is_parked: false }));
        let watched = Arc::downgrade(&post);
        let watch = move || {
            while let Some(post) = watched.upgrade() {
                let mut now = locked(&post);
                now.is_parked = now.work.as_mut().map(&mut look).is_none();
                let is_parked = now.is_parked;
                drop(now);
                drop(post);
                if is_parked {
                    thread::park();
                }
                thread::sleep(interval);
            }
        };
        Ok(Self { post, thread: thread::Builder::new().spawn(watch)?.thread().clone() })
    }

    /// Gives the result, and `work` as the looks left it.
    pub fn during<R>(&self, work: T, run: impl FnOnce() -> R) -> (R, T) {
        let mut post = locked(&self.post);
        post.work = Some(work);
        if std::mem::take(&mut post.is_parked) {
            self.thread.unpark();
        }
        drop(post);
        (run(), locked(&self.post).work.take().expect("only this takes it"))
    }
}

impl<T> Drop for Sentry<T> {
    fn drop(&mut self) {
        self.thread.unpark();
    }
}
