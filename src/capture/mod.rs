//! Frames from webcams, video files and network streams.

mod ffmpeg;
mod mode;
mod orient;
mod showinfo;
mod source;
mod waker;
mod webcam;

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::frame::{Colour, Frame, Layout};
pub use ffmpeg::ffmpeg_version;
pub use mode::{Encoding, Mode};
pub use orient::Rotation;
pub use source::Source;
pub use webcam::{Device, devices};

/// The most pixels along either side of a frame: above 8K video.
const MAX_SIDE: u32 = 8192;

/// One camera, as a config file or the command line gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Where the frames come from.
    pub source: Source,
    /// The name in calibrations and messages, in place of the source's own.
    pub name: Option<String>,
    /// A webcam's size, rate and encoding. Without one, the nearest to 720p at 30 fps that works.
    pub mode: Option<Mode>,
    /// A webcam's exposure time in milliseconds. Without one, the camera chooses.
    pub exposure: Option<f64>,
    /// A clockwise turn applied to every frame.
    #[serde(default)]
    pub rotation: Rotation,
    /// Whether to flip every frame left to right, after the turn.
    #[serde(default)]
    pub mirror: bool,
}

impl Settings {
    /// The name in calibrations and messages.
    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.source.name())
    }
}

impl From<Source> for Settings {
    fn from(source: Source) -> Self {
        Self { source, name: None, mode: None, exposure: None, rotation: Rotation::default(), mirror: false }
    }
}

/// Seconds on the steady clock that stamps the frames of webcams and streams.
pub fn now() -> f64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_secs_f64()
}

/// Makes a blocked [`Feed::read`] return, from any thread. The feed must then be opened again.
pub type Interrupt = Box<dyn Fn() + Send + Sync>;

enum Reader {
    Ffmpeg(Box<ffmpeg::Decoder>),
    Webcam(webcam::Webcam),
}

/// An open source of frames. It stays on the thread that opened it, as webcam drivers require.
///
/// A file's frames come as fast as they are read, timed from its first. Others carry [`now`] at
/// their capture or arrival.
pub struct Feed {
    reader: Reader,
    settings: Settings,
    /// Every frame handed out. One that nobody holds any more is filled again.
    frames: Vec<Arc<Frame>>,
    /// The frame before it is turned or flipped.
    unoriented: Frame,
    /// Seconds added to every frame's time.
    start: f64,
}

impl Feed {
    /// Opens a source. A file or stream starts to decode in the background, and reports most
    /// faults at the first read.
    pub fn open(settings: &Settings) -> Result<Self> {
        let reader = match &settings.source {
            Source::Device(name) => webcam::Webcam::open(name, settings).map(Reader::Webcam),
            Source::File(path) => ffmpeg::Decoder::file(path).map(Box::new).map(Reader::Ffmpeg),
            Source::Stream(url) => ffmpeg::Decoder::stream(url).map(Box::new).map(Reader::Ffmpeg),
        };
        let reader = reader.with_context(|| format!("cannot open {}", settings.source))?;
        Ok(Self { reader, settings: settings.clone(), frames: Vec::new(), unoriented: blank(), start: 0.0 })
    }

    /// Gives a file's first frame this time in place of zero.
    pub fn start_at(&mut self, time: f64) {
        self.start = time;
    }

    /// Waits for the next frame; none at the end of a file.
    pub fn read(&mut self) -> Result<Option<Arc<Frame>>> {
        let free = self.frames.iter().position(|frame| Arc::strong_count(frame) == 1);
        let mut shared = free.map_or_else(|| Arc::new(blank()), |index| self.frames.swap_remove(index));
        let frame = Arc::make_mut(&mut shared);
        let Settings { rotation, mirror, ref source, .. } = self.settings;
        let as_it_comes = rotation == Rotation::default() && !mirror;
        let target = if as_it_comes { &mut *frame } else { &mut self.unoriented };
        let filled = match &mut self.reader {
            Reader::Ffmpeg(decoder) => decoder.read(target),
            Reader::Webcam(webcam) => webcam.read(target).map(|()| true),
        };
        if !filled.with_context(|| format!("cannot read {source}"))? {
            return Ok(None);
        }
        if !as_it_comes {
            orient::orient(&self.unoriented, rotation, mirror, frame);
        }
        frame.time += self.start;
        self.frames.push(shared.clone());
        Ok(Some(shared))
    }

    /// A file's length in seconds, once a frame has been read.
    pub fn duration(&self) -> Option<f64> {
        match &self.reader {
            Reader::Ffmpeg(decoder) => decoder.duration(),
            Reader::Webcam(_) => None,
        }
    }

    /// A way for another thread to end a read that never returns.
    pub fn interrupt(&self) -> Interrupt {
        match &self.reader {
            Reader::Ffmpeg(decoder) => decoder.interrupt(),
            Reader::Webcam(webcam) => webcam.interrupt(),
        }
    }
}

/// A frame that is yet to be filled.
fn blank() -> Frame {
    Frame { time: 0.0, size: [1, 1], layout: Layout::Interleaved, colour: Colour::Rgb, bytes: vec![0; 3] }
}
