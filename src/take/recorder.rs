//! Recording a take without ever holding up the show.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError, bounded, unbounded};
use prost::Message;
use tracing::warn;

use super::journal::Journal;
use super::schema::{self, Topic};
use super::stored;
use crate::body::{Dancer, Skeleton};
use crate::camera::Camera;
use crate::formats::file;
use crate::frame::Frame;
use crate::output::{give_way, jpeg};
use crate::view::View;

/// How often the file is brought up to date, which bounds what a killed process loses.
const COMMIT_INTERVAL: Duration = Duration::from_millis(300);
/// It is also brought up to date after this much, which bounds the size of a chunk.
const COMMIT_BYTES: usize = 4 << 20;
const POLL_INTERVAL: Duration = Duration::from_millis(30);
/// The most that may wait for a stalled disk: a quarter of an hour of motion.
const BACKLOG_BYTES: usize = 64 << 20;
/// Frames that may wait to be encoded. Later ones are left out.
const FRAME_BACKLOG: usize = 8;
const VIDEO_QUALITY: u8 = 85;
/// How long closing waits for the disk, within the second that a shutdown has.
const CLOSING_TIME: Duration = Duration::from_millis(700);

/// What a take holds besides keypoints, calibration and motion.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether to keep the cameras' frames.
    pub video: bool,
}

/// A take being recorded. No method but [`Recorder::finish`] waits, and dropping it finishes it.
pub struct Recorder {
    /// The engine's clock at the take's start.
    origin: f64,
    /// This and `frames` go when the take closes, which ends the threads.
    queue: Option<Queue>,
    frames: Option<Sender<(usize, Frame)>>,
    shared: Arc<Shared>,
    /// Closes when the file has been finished.
    closed: Receiver<()>,
}

#[derive(Default)]
struct Shared {
    name: String,
    failure: OnceLock<String>,
    waiting_bytes: AtomicUsize,
    frames_left_out: AtomicUsize,
}

impl Shared {
    fn fail(&self, cause: &anyhow::Error) {
        self.failure.get_or_init(|| {
            let failure = format!("the recording of {} has stopped: {cause:#}. What came before is safe", self.name);
            warn!("{failure}");
            failure
        });
    }

    fn leave_out_frame(&self) {
        if self.frames_left_out.fetch_add(1, Ordering::Relaxed) == 0 {
            warn!("{} will lack some video frames: the processor or the disk cannot keep up", self.name);
        }
    }
}

#[derive(Clone)]
struct Queue {
    messages: Sender<(Topic, f64, Vec<u8>)>,
    shared: Arc<Shared>,
}

impl Queue {
    fn push(&self, topic: Topic, time: f64, message: &impl Message) {
        if self.shared.failure.get().is_none() {
            let bytes = message.encode_to_vec();
            if self.shared.waiting_bytes.fetch_add(bytes.len(), Ordering::Relaxed) > BACKLOG_BYTES {
                return self.shared.fail(&anyhow!("the disk is not keeping up"));
            }
            // This fails only once the writer has, and it says why.
            let _ = self.messages.send((topic, time, bytes));
        }
    }
}

impl Recorder {
    /// Starts a take at `now` on the engine's clock, in a file that must not exist.
    pub fn create(path: &Path, now: f64, options: Options) -> Result<Self> {
        let (file, journal) = open(path).with_context(|| format!("cannot record to {}", path.display()))?;
        let shared = Arc::new(Shared { name: path.display().to_string(), ..Shared::default() });
        let ((messages, received), (closing, closed)) = (unbounded(), bounded::<()>(0));
        let queue = Queue { messages, shared: shared.clone() };
        let writer_shared = shared.clone();
        thread::spawn(move || {
            if let Err(error) = write(file, journal, &received, &writer_shared) {
                writer_shared.fail(&error);
            }
            drop(closing);
        });
        let frames = options.video.then(|| {
            let ((frames, received), queue) = (bounded(FRAME_BACKLOG), queue.clone());
            thread::spawn(move || encode_video(&received, now, &queue));
            frames
        });
        Ok(Self { origin: now, queue: Some(queue), frames, shared, closed })
    }

    /// Records the cameras and the dancer that hold from this time on.
    pub fn calibration(&self, time: f64, cameras: &[Camera], dancer: Dancer) {
        self.push(Topic::Calibration, time, |time| stored::calibration(time, self.origin, cameras, dancer));
    }

    /// Records a view as the pose model gave it.
    pub fn view(&self, view: &View) {
        self.push(Topic::View, view.time, |time| stored::view(time, view));
    }

    /// Records the fused dancer.
    pub fn skeleton(&self, skeleton: &Skeleton) {
        self.push(Topic::Skeleton, skeleton.time, |time| stored::skeleton(time, skeleton));
    }

    /// Records a camera's frame, if the take has video.
    pub fn frame(&self, camera: usize, frame: &Frame) {
        if let Some(frames) = &self.frames
            && self.shared.failure.get().is_none()
            && (frames.is_full() || frames.try_send((camera, frame.clone())).is_err())
        {
            self.shared.leave_out_frame();
        }
    }

    /// Why the recording has stopped, if it has.
    pub fn failure(&self) -> Option<String> {
        self.shared.failure.get().cloned()
    }

    /// Closes the take.
    pub fn finish(mut self) -> Result<()> {
        self.close();
        self.failure().map_or(Ok(()), |failure| bail!(failure))
    }

    fn push<M: Message>(&self, topic: Topic, time: f64, message: impl FnOnce(f64) -> M) {
        if let Some(queue) = &self.queue {
            queue.push(topic, time - self.origin, &message(time - self.origin));
        }
    }

    fn close(&mut self) {
        self.frames = None;
        if self.queue.take().is_some()
            && self.closed.recv_timeout(CLOSING_TIME) == Err(RecvTimeoutError::Timeout)
            && self.shared.waiting_bytes.load(Ordering::Relaxed) > 0
        {
            self.shared.fail(&anyhow!("the disk did not take its last moments in time"));
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.close();
    }
}

fn open(path: &Path) -> Result<(File, Journal)> {
    ensure!(file::extension(path) == "mcap", "a take's name must end in .mcap");
    path.parent().map(fs::create_dir_all).transpose()?;
    let file = File::create_new(path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => anyhow!("it exists, and a take is never overwritten; choose another name"),
        _ => error.into(),
    })?;
    let start = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
    // A file that holds nothing would only stand in the way of the next attempt.
    let journal = Journal::new(file.try_clone()?, start).inspect_err(|_| drop(fs::remove_file(path)))?;
    Ok((file, journal))
}

fn write(file: File, mut journal: Journal, messages: &Receiver<(Topic, f64, Vec<u8>)>, shared: &Shared) -> Result<()> {
    // Syncing guards against a power cut. It can take seconds, so commits do not wait for it.
    let (sync, wanted) = bounded(1);
    thread::spawn(move || wanted.iter().try_for_each(|()| file.sync_data()));
    let (mut due, mut taken) = (Instant::now() + COMMIT_INTERVAL, 0);
    loop {
        let received = messages.try_recv();
        let is_closing = matches!(received, Err(TryRecvError::Disconnected));
        match received {
            Ok((topic, time, bytes)) => {
                journal.add(topic, time, &bytes)?;
                taken += bytes.len();
                if taken < COMMIT_BYTES {
                    continue;
                }
            }
            // Waiting on the channel would yield the processor for each message, and on a busy
            // machine fall seconds behind.
            Err(TryRecvError::Empty) if Instant::now() < due => {
                thread::sleep(POLL_INTERVAL);
                continue;
            }
            Err(_) => {}
        }
        journal.commit()?;
        shared.waiting_bytes.fetch_sub(taken, Ordering::Relaxed);
        if is_closing {
            return journal.finish();
        }
        (due, taken) = (Instant::now() + COMMIT_INTERVAL, 0);
        let _ = sync.try_send(());
    }
}

fn encode_video(frames: &Receiver<(usize, Frame)>, origin: f64, queue: &Queue) {
    give_way();
    for (camera, frame) in frames {
        // Video gives way long before the motion would have to.
        let has_room = queue.shared.waiting_bytes.load(Ordering::Relaxed) < BACKLOG_BYTES / 2;
        match has_room.then(|| jpeg(&frame, 1, VIDEO_QUALITY).ok()).flatten() {
            Some(jpeg) => {
                let time = frame.time - origin;
                queue.push(Topic::Picture, time, &schema::Picture { time, camera: camera as u32, jpeg });
            }
            None => queue.shared.leave_out_frame(),
        }
    }
}
