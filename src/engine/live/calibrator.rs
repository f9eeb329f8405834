//! A calibration during a show, solved away from the threads that track.

use std::thread::JoinHandle;

use crate::calibrate::{Guidance, Outcome, Session, Solution};
use crate::config::Config;
use crate::output::give_way;
use crate::view::View;

pub enum Calibrator {
    Off,
    /// It starts, with this countdown, once every camera has sent a frame.
    Waiting(f64),
    Running(Box<Session>, Option<JoinHandle<Outcome>>),
}

impl Calibrator {
    /// One that is yet to start. Files need no time for the dancer to walk on.
    pub fn waiting(config: &Config) -> Self {
        Self::Waiting(if config.is_live() { config.countdown } else { 0.0 })
    }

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
                give_way();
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
