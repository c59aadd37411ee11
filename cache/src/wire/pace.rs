//! A limit on a rate.

use std::time::{Duration, Instant};

/// So much work may come at once, after a pause.
const BURST: Duration = Duration::from_secs(1);

pub struct Pace {
    per_second: u32,
    /// When the work so far would end, if it went at the limit.
    paid_until: Instant,
}

impl Pace {
    pub fn new(per_second: u32) -> Self {
        Self { per_second, paid_until: Instant::now() }
    }

    /// Counts some work, and says how long to wait before doing it.
    pub fn delay(&mut self, amount: usize) -> Duration {
        let now = Instant::now();
        let cost = Duration::from_secs(amount as u64) / self.per_second;
        self.paid_until = self.paid_until.max(now) + cost;
        self.paid_until.saturating_duration_since(now + BURST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seconds_work_goes_at_once_and_more_waits() {
        let mut pace = Pace::new(10);
        assert_eq!(pace.delay(10), Duration::ZERO);
        assert!((900..=1000).contains(&pace.delay(10_000).as_secs()));
    }
}
