//! Video files, decoded ahead on a thread each and merged in order of time.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use crossbeam_channel::{Receiver, bounded};

use crate::camera::Camera;
use crate::capture::{self, Feed};
use crate::frame::Frame;

/// Frames decoded ahead: enough that a worker never waits for ffmpeg, few enough to stay in cache.
const READ_AHEAD: usize = 2;

/// A frame, with the length of its file in seconds.
type Decoded = Result<(Arc<Frame>, Option<f64>)>;

struct Video {
    frames: Receiver<Decoded>,
    next: Option<Arc<Frame>>,
    duration: Option<f64>,
}

impl Video {
    fn peek(&mut self) -> Result<Option<&Frame>> {
        if self.next.is_none()
            && let Ok(decoded) = self.frames.recv()
        {
            let (frame, duration) = decoded?;
            (self.next, self.duration) = (Some(frame), duration);
        }
        Ok(self.next.as_deref())
    }
}

/// A frame in its place among all the cameras' frames.
pub struct Placed {
    pub camera: usize,
    /// Seconds on the first camera's clock.
    pub time: f64,
    pub frame: Arc<Frame>,
}

pub struct Videos(Vec<Video>);

impl Videos {
    /// Starts decoding, and returns without waiting for it.
    pub fn open(cameras: &[capture::Settings]) -> Result<Self> {
        let open = |settings: &capture::Settings| {
            let source = &settings.source;
            ensure!(source.file().is_some(), "{source} is not a video file; use `duetcap run` for live cameras");
            let ((sender, frames), settings) = (bounded(READ_AHEAD), settings.clone());
            std::thread::Builder::new().name("decode".into()).spawn(move || {
                let decode = || {
                    let mut feed = Feed::open(&settings)?;
                    while feed.read()?.is_some_and(|frame| sender.send(Ok((frame, feed.duration()))).is_ok()) {}
                    Ok(())
                };
                decode().or_else(|error| sender.send(Err(error)))
            })?;
            Ok(Video { frames, next: None, duration: None })
        };
        cameras.iter().map(open).collect::<Result<_>>().map(Self)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The width and height of each file's frames.
    pub fn sizes(&mut self) -> Result<Vec<[u32; 2]>> {
        self.0.iter_mut().map(|video| Ok(video.peek()?.context("a video has no frames")?.size)).collect()
    }

    /// The length of the longest file in seconds, once their sizes are known.
    pub fn duration(&self) -> f64 {
        self.0.iter().filter_map(|video| video.duration).fold(0.0, f64::max)
    }

    /// The earliest frame that is left, by the cameras' clocks if there are any. In a tie the first
    /// camera goes last, so that its frame follows everything captured by its time.
    pub fn next(&mut self, cameras: &[Camera]) -> Result<Option<Placed>> {
        let mut earliest = None;
        for (camera, video) in self.0.iter_mut().enumerate() {
            let Some(frame) = video.peek()? else { continue };
            let time = cameras.get(camera).map_or(frame.time, |camera| camera.engine_time(frame.time));
            if earliest.is_none_or(|(_, earliest)| time <= earliest) {
                earliest = Some((camera, time));
            }
        }
        Ok(earliest.and_then(|(camera, time)| Some(Placed { camera, time, frame: self.0[camera].next.take()? })))
    }
}
