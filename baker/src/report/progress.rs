//! How far a bake has come: a bar on a terminal, and elsewhere a line now and then.

use std::io::Write;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::files::locked;

/// A log needs a sign of life, and a short bake should leave only its summary.
const LINE_INTERVAL: Duration = Duration::from_secs(15);

/// The bar is gone once this is dropped.
pub struct Progress {
    bar: ProgressBar,
    last_line: Option<Mutex<Instant>>,
}

impl Progress {
    pub fn new(outputs: u64, is_shown: bool) -> Self {
        if !is_shown {
            return Self { bar: ProgressBar::hidden(), last_line: None };
        }
        let style =
            ProgressStyle::with_template("baking [{bar:30}] {pos}/{len} outputs, {elapsed}");
        let style = style.expect("the template is sound").progress_chars("=> ");
        let bar = ProgressBar::new(outputs).with_style(style).with_finish(ProgressFinish::AndClear);
        Self { last_line: bar.is_hidden().then(|| Mutex::new(Instant::now())), bar }
    }

    pub fn inc(&self, outputs: u64) {
        self.bar.inc(outputs);
        if let Some(mut last) = self.last_line.as_ref().map(locked)
            && last.elapsed() > LINE_INTERVAL
        {
            *last = Instant::now();
            let (done, all) = (self.bar.position(), self.bar.length().unwrap_or_default());
            let _ = writeln!(std::io::stderr(), "baking: {done} of {all} outputs");
        }
    }
}
