//! A calibration during a show, solved away from the threads that track.

use std::thread::JoinHandle;

use crate::calibrate::{Guidance, Outcome, Session, Solution};
use crate::view::View;

pub enum Calibrator {
    Off,
    /// It starts, with this countdown, once every camera has sent a frame.
    Waiting(f64),
    Running(Box<Session>, Option<JoinHandle<Outcome>>),
}

impl Calibrator {
    pub fn push(&mut self, view: &View) {
        if let Self::Running(session, _) = self {
            session.push(view);
        }
    }

    /// Starts a solve that is due, and takes in one that is done. Returns the final solution.
    pub fn advance(&mut self) -> Option<Solution> {
        let Self::Running(session, solving) = self else { return None };
        if let Some(attempt) = session.attempt() {
            *solving = Some(std::thread::spawn(move || {
                // Where cores are few, the cameras' frames come first. Linux sets this thread's priority alone.
                #[cfg(target_os = "linux")]
                // SAFETY: the call takes an integer and touches no memory.
                let _ = unsafe { libc::nice(5) };
                attempt.run()
            }));
        }
        let Ok(outcome) = solving.take_if(|solving| solving.is_finished())?.join() else {
            *self = Self::Waiting(0.0);
            return None;
        };
        session.conclude(outcome).inspect(|_| *self = Self::Off)
    }

    pub fn guidance(&self) -> Option<Guidance> {
        match self {
            Self::Off => None,
            Self::Waiting(_) => Some(Guidance { message: "Waiting for two or more cameras".into(), progress: 0.0 }),
            Self::Running(session, _) => Some(session.guidance()),
        }
    }
}
