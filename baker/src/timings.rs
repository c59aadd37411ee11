//! `--timings`: what each thread did when, in the trace format that Perfetto opens.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use serde::Serialize;

use crate::files::locked;

/// Spans are spread over every part of a bake, so they are collected for the process.
static TRACE: OnceLock<(Instant, Mutex<Vec<Event>>)> = OnceLock::new();

#[derive(Serialize)]
struct Event {
    name: String,
    cat: &'static str,
    ph: &'static str,
    /// Both in microseconds.
    ts: u128,
    dur: u128,
    pid: u32,
    tid: usize,
}

pub fn start() {
    TRACE.get_or_init(|| (Instant::now(), Mutex::default()));
}

/// A part of a bake that is not a job.
pub fn phase<T>(name: &str, work: impl FnOnce() -> T) -> T {
    span("phase", || name.into(), work)
}

pub fn span<T>(kind: &'static str, name: impl FnOnce() -> String, work: impl FnOnce() -> T) -> T {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local! {
        static THREAD: usize = THREADS.fetch_add(1, Ordering::Relaxed);
    }
    let Some((origin, events)) = TRACE.get() else { return work() };
    let now = || origin.elapsed().as_micros();
    let (ts, result) = (now(), work());
    let (dur, tid) = (now() - ts, THREAD.with(|&number| number));
    locked(events).push(Event { name: name(), cat: kind, ph: "X", ts, dur, pid: 1, tid });
    result
}

/// The trace so far, as JSON.
pub fn take() -> Vec<u8> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Trace {
        trace_events: Vec<Event>,
    }
    let mut events =
        TRACE.get().map_or(Vec::new(), |(_, events)| std::mem::take(&mut *locked(events)));
    events.sort_by_key(|event| (event.ts, std::cmp::Reverse(event.dur)));
    serde_json::to_vec(&Trace { trace_events: events }).expect("plain data serialises")
}
