//! All the live cameras' threads: starting, replacing and ending them.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::lane::Lane;
use super::sink::Sink;
use super::starter::Starter;
use crate::capture::now;
use crate::config::Config;
use crate::pose::{self, Models};

/// Seconds that threads get to end. One that is stuck in a driver is left behind.
const GRACE: f64 = 0.4;
/// Seconds between looks at threads that are ending.
const POLL: f64 = 0.002;

/// The body of one of a lane's threads.
type Work = Box<dyn FnOnce(&Lane, &dyn Sink) + Send>;

/// A lane, with its threads and the settings that its worker started with.
struct Running {
    lane: Arc<Lane>,
    pose: pose::Settings,
    threads: [JoinHandle<()>; 2],
}

#[derive(Default)]
pub struct Lanes {
    running: Vec<Running>,
    repeat: bool,
}

impl Lanes {
    /// Makes the lanes match a config. One whose settings are unchanged carries on, unless it is a
    /// file that must start again with the others.
    pub fn arrange(&mut self, config: &Config, models: &Models, sink: Arc<dyn Sink>) {
        let is_unchanged = |running: &Running| {
            config.cameras.get(running.lane.index) == Some(&running.lane.settings) && config.pose == running.pose
        };
        if self.running.len() == config.cameras.len()
            && self.running.iter().all(is_unchanged)
            && self.repeat == config.repeat
        {
            return;
        }
        let must_end = |running: &mut Running| !is_unchanged(running) || running.lane.settings.source.file().is_some();
        end(&self.running.extract_if(.., must_end).collect::<Vec<_>>());
        let files = config.cameras.iter().filter(|camera| camera.source.file().is_some()).count();
        let starter = Arc::new(Starter::new(files, config.repeat));
        for (index, settings) in config.cameras.iter().enumerate() {
            if self.running.get(index).is_some_and(|running| running.lane.index == index) {
                continue;
            }
            let lane = Arc::new(Lane::new(index, settings.clone()));
            let spawn = |job: &str, work: Work| {
                let (lane, sink, thread) = (lane.clone(), sink.clone(), std::thread::Builder::new());
                thread.name(format!("{job} {index}")).spawn(move || work(&lane, &*sink)).expect("a thread can start")
            };
            let (starter, models, quality) = (starter.clone(), models.clone(), config.pose.quality);
            let threads = [
                spawn("capture", Box::new(move |lane, sink| lane.capture(&starter, sink))),
                spawn("pose", Box::new(move |lane, sink| lane.work(&models, quality, sink))),
            ];
            self.running.insert(index, Running { lane, pose: config.pose.clone(), threads });
        }
        self.repeat = config.repeat;
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Lane>> {
        self.running.iter().map(|running| &running.lane)
    }

    /// Has frozen cameras opened again. Call it several times a second.
    pub fn watch(&self) {
        self.iter().for_each(|lane| lane.watch());
    }

    /// The size of each camera's frames, once all have sent one.
    pub fn sizes(&self) -> Option<Vec<[u32; 2]>> {
        self.iter().map(|lane| Some(lane.health.lock().preview.as_ref()?.frame.size)).collect()
    }

    /// The first fault that waiting cannot cure, or success once every lane is a file that has ended.
    pub fn outcome(&self) -> Option<Result<()>> {
        let ends: Vec<_> = self.iter().map(|lane| lane.health.lock().end.clone()).collect();
        if let Some(fault) = ends.iter().find_map(|end| end.clone()?.err()) {
            return Some(Err(anyhow!(fault)));
        }
        (!ends.is_empty() && ends.iter().all(Option::is_some)).then_some(Ok(()))
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        end(&self.running);
    }
}

fn end(lanes: &[Running]) {
    let deadline = now() + GRACE;
    loop {
        // Asked again each time, since a thread may have been between opening a feed and reading it.
        lanes.iter().for_each(|running| running.lane.stop());
        if lanes.iter().flat_map(|running| &running.threads).all(JoinHandle::is_finished) || now() >= deadline {
            return;
        }
        std::thread::sleep(Duration::from_secs_f64(POLL));
    }
}
