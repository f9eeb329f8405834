//! Recent events, for rates and typical values.

use std::collections::VecDeque;

/// Seconds that a meter looks back.
const SPAN: f64 = 2.0;

/// The times and values of the last two seconds' events.
#[derive(Default)]
pub struct Meter {
    recent: VecDeque<(f64, f64)>,
    /// Every event so far.
    pub total: u64,
}

impl Meter {
    pub fn add(&mut self, now: f64, value: f64) {
        while self.recent.front().is_some_and(|(time, _)| *time < now - SPAN) {
            self.recent.pop_front();
        }
        self.recent.push_back((now, value));
        self.total += 1;
    }

    /// The time of the latest event.
    pub fn latest(&self) -> Option<f64> {
        self.recent.back().map(|(time, _)| *time)
    }

    /// Events per second.
    pub fn rate(&self, now: f64) -> f64 {
        self.values(now).count() as f64 / SPAN
    }

    pub fn median(&self, now: f64) -> Option<f64> {
        let mut values: Vec<f64> = self.values(now).collect();
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied()
    }

    fn values(&self, now: f64) -> impl Iterator<Item = f64> {
        self.recent.iter().filter(move |(time, _)| *time >= now - SPAN).map(|(_, value)| *value)
    }
}
