//! Steps one camera's quality down while the machine cannot keep up, and back up when it can.

use crate::pose::Quality;

/// Seconds over which the load is judged.
const WINDOW: f64 = 1.0;
/// The share of frames dropped at which a window counts as overloaded.
const MOST_DROPPED: f64 = 0.2;
/// The share of its time that a worker may expect to be busy after a step up.
const COMFORTABLE_LOAD: f64 = 0.8;
/// Windows in a row before a step down: more than one, so that a hiccup changes nothing.
const WINDOWS_DOWN: u32 = 2;
/// The fewest and most windows in a row before a step up. Each step down doubles the wait.
const WINDOWS_UP: [u32; 2] = [3, 48];

pub struct Governor {
    pub quality: Quality,
    ceiling: Quality,
    window: Option<Window>,
    overloaded: u32,
    relaxed: u32,
    patience: u32,
}

#[derive(Default)]
struct Window {
    start: f64,
    busy: f64,
    solved: u64,
    dropped: u64,
}

impl Governor {
    pub fn new(ceiling: Quality) -> Self {
        Self { quality: ceiling, ceiling, window: None, overloaded: 0, relaxed: 0, patience: 0 }
    }

    /// Notes a frame that took `busy` seconds up to `now`, and the frames dropped before it.
    pub fn record(&mut self, now: f64, busy: f64, dropped: u64) {
        let window = self.window.get_or_insert(Window { start: now - busy, ..Window::default() });
        (window.busy, window.solved, window.dropped) =
            (window.busy + busy, window.solved + 1, window.dropped + dropped);
        let Some(window) = self.window.take_if(|window| now - window.start >= WINDOW) else { return };
        // With each quality: the next one down, the next one up, and how many times as long that one takes.
        let (lower, higher, cost) = match self.quality {
            Quality::Fast => (Quality::Fast, Quality::Balanced, 2.0),
            Quality::Balanced => (Quality::Fast, Quality::Best, 15.0),
            Quality::Best => (Quality::Balanced, Quality::Best, 1.0),
        };
        // Frames that come in bursts are dropped by a worker that is mostly idle, and less work would not help.
        let load = window.busy / (now - window.start);
        let is_behind = window.dropped as f64 > MOST_DROPPED * (window.solved + window.dropped) as f64;
        self.overloaded = if is_behind && load > COMFORTABLE_LOAD { self.overloaded + 1 } else { 0 };
        self.relaxed = if load * cost < COMFORTABLE_LOAD { self.relaxed + 1 } else { 0 };
        if self.overloaded >= WINDOWS_DOWN && lower < self.quality {
            self.patience = (2 * self.patience).clamp(WINDOWS_UP[0], WINDOWS_UP[1]);
            (self.quality, self.overloaded) = (lower, 0);
        } else if self.relaxed >= self.patience && self.quality < self.ceiling {
            (self.quality, self.relaxed) = (higher, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays 30 fps for some seconds on a machine that is some times slower than usual.
    fn play(governor: &mut Governor, now: &mut f64, seconds: f64, slowness: f64) -> Quality {
        let end = *now + seconds;
        while *now < end {
            let busy = slowness * [0.006, 0.011, 0.1][governor.quality as usize];
            let frames = (busy * 30.0).ceil();
            *now += busy.max(1.0 / 30.0);
            governor.record(*now, busy, frames as u64 - 1);
        }
        governor.quality
    }

    #[test]
    fn quality_follows_the_load_but_not_a_hiccup() {
        let (mut governor, mut now) = (Governor::new(Quality::Balanced), 0.0);
        assert_eq!(play(&mut governor, &mut now, 0.5, 20.0), Quality::Balanced);
        assert_eq!(play(&mut governor, &mut now, 20.0, 1.0), Quality::Balanced);
        assert_eq!(play(&mut governor, &mut now, 3.5, 5.0), Quality::Fast);
        assert_eq!(play(&mut governor, &mut now, 20.0, 5.0), Quality::Fast);
        assert_eq!(play(&mut governor, &mut now, 5.0, 1.0), Quality::Balanced);
    }

    #[test]
    fn a_quality_that_never_fits_is_not_tried_again() {
        let (mut governor, mut now) = (Governor::new(Quality::Best), 0.0);
        play(&mut governor, &mut now, 3.0, 1.0);
        assert!((0..100).all(|_| play(&mut governor, &mut now, 1.0, 1.0) == Quality::Balanced));
    }
}
