//! Starts a show's video files together, and again for each repeat.

use parking_lot::Mutex;

use crate::capture::now;

/// Seconds for ffmpeg to have a first frame ready.
const LEAD: f64 = 0.08;
/// Seconds between looks at the other files.
const POLL: f64 = 0.002;

pub struct Starter {
    files: usize,
    pub repeat: bool,
    round: Mutex<Round>,
}

#[derive(Default)]
struct Round {
    /// How many times a file has got ready, in this round and all before it.
    ready: usize,
    /// The time of this round's first frames.
    start: f64,
}

impl Starter {
    pub fn new(files: usize, repeat: bool) -> Self {
        Self { files, repeat, round: Mutex::default() }
    }

    /// Waits for a file's worker and then for the other files, and returns the time of their first
    /// frames. The wait ends early if `sleep_until` returns false.
    pub fn wait(&self, has_worker: impl Fn() -> bool, sleep_until: impl Fn(f64) -> bool) -> f64 {
        let opened = now();
        while !has_worker() && sleep_until(now() + POLL) {}
        let all_ready = {
            let mut round = self.round.lock();
            round.ready += 1;
            round.start = round.start.max(opened + LEAD).max(now() + POLL);
            round.ready.next_multiple_of(self.files)
        };
        while self.round.lock().ready < all_ready && sleep_until(now() + POLL) {}
        self.round.lock().start
    }
}
