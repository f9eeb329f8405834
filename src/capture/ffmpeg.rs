//! Video files and network streams, decoded by an ffmpeg process.
//!
//! One thread reads both pipes in turn: a frame's header from the log, then its pixels.

use std::env::consts::EXE_SUFFIX;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use tracing::warn;

use super::showinfo::{Header, Log};
use super::{Interrupt, MAX_SIDE, Source};
use crate::frame::{Frame, Layout};

const LOGGING: &str = "-hide_banner -nostdin -nostats -loglevel repeat+level+info -filter_threads 1";
/// Frames leave as they are decoded, neither dropped nor repeated, each in one write. Only video
/// that is not 8-bit 4:2:0 is converted.
const OUTPUT: &str = "-map 0:V:0 -fps_mode passthrough -enc_time_base 1:90000 \
    -vf format=yuv420p|yuvj420p,showinfo=checksum=0 -sws_flags fast_bilinear \
    -threads 1 -avioflags direct -f rawvideo pipe:1";
/// No buffering, no looking ahead, no half-decoded pictures, and five seconds for an answer.
const STREAM: &str = "-threads 1 -flags low_delay -probesize 32 -analyzeduration 0 -fpsprobesize 0 \
    -err_detect explode -timeout 5000000";
/// The step that stands in for a timestamp that is missing or runs backwards, until one is seen.
const USUAL_INTERVAL: f64 = 1.0 / 30.0;

pub struct Decoder {
    child: Arc<Mutex<Child>>,
    pixels: ChildStdout,
    lines: BufReader<ChildStderr>,
    log: Log,
    source: Source,
    /// The first frame's size, to which ffmpeg scales all later ones.
    size: Option<[u32; 2]>,
    timeline: Timeline,
}

impl Decoder {
    pub fn file(path: &Path) -> Result<Self> {
        check_file(path)?;
        // The prefix keeps a name with a colon from being read as a protocol.
        let mut input = OsString::from("file:");
        input.push(path);
        // Decoding threads cost more than they give until there are cores that the pose model leaves idle.
        let threads = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 4));
        Self::spawn(Source::File(path.into()), &format!("-threads {threads}"), &input)
    }

    pub fn stream(url: &str) -> Result<Self> {
        // Over UDP, a busy machine loses packets and smears the picture until the next keyframe.
        let transport = if url.starts_with("rtsp") { "-rtsp_transport tcp -allowed_media_types video" } else { "" };
        Self::spawn(Source::Stream(url.into()), &format!("{STREAM} {transport}"), url.as_ref())
    }

    fn spawn(source: Source, options: &str, input: &OsStr) -> Result<Self> {
        let mut command = command();
        command.args(LOGGING.split_whitespace()).args(options.split_whitespace()).arg("-i").arg(input);
        command.args(OUTPUT.split_whitespace()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(explain)?;
        let (pixels, lines) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        #[cfg(target_os = "linux")]
        enlarge(&pixels);
        let (child, lines) = (Arc::new(Mutex::new(child)), BufReader::new(lines));
        Ok(Self { child, pixels, lines, log: Log::default(), source, size: None, timeline: Timeline::default() })
    }

    /// Fills a frame, or returns false at the end of a file.
    pub fn read(&mut self, frame: &mut Frame) -> Result<bool> {
        let Some(header) = self.next_header()? else { return self.finish() };
        let time = if self.source.file().is_some() { self.timeline.place(header.time) } else { super::now() };
        let size = *self.size.get_or_insert(header.size);
        ensure!(size.iter().all(|side| (1..=MAX_SIDE).contains(side)), "its frames are over {MAX_SIDE} pixels across");
        (frame.time, frame.size, frame.layout, frame.colour) = (time, size, Layout::I420, header.colour);
        frame.bytes.resize(Layout::I420.bytes(size), 0);
        match self.pixels.read_exact(&mut frame.bytes) {
            Ok(()) => Ok(true),
            Err(_) => self.finish(),
        }
    }

    pub fn duration(&self) -> Option<f64> {
        self.log.duration
    }

    pub fn interrupt(&self) -> Interrupt {
        let child = self.child.clone();
        Box::new(move || drop(child.lock().kill()))
    }

    fn next_header(&mut self) -> io::Result<Option<Header>> {
        let mut line = Vec::new();
        while self.lines.read_until(b'\n', &mut line)? > 0 {
            if let Some(header) = self.log.push(&String::from_utf8_lossy(&line)) {
                return Ok(Some(header));
            }
            line.clear();
        }
        Ok(None)
    }

    /// Tells the end of a file from a fault, once ffmpeg has stopped sending.
    fn finish(&mut self) -> Result<bool> {
        while self.next_header()?.is_some() {}
        let succeeded = self.child.lock().wait()?.success();
        let cause = self.log.errors.as_ref().map(|errors| self.cause(errors));
        match (&self.source, cause) {
            (Source::Stream(_), cause) => bail!(cause.unwrap_or_else(|| "it stopped sending".into())),
            (_, cause) if self.size.is_none() => bail!(cause.unwrap_or_else(|| "it holds no frames".into())),
            (_, cause) if !succeeded => bail!(cause.unwrap_or_else(|| "ffmpeg was stopped".into())),
            (source, Some(cause)) => warn!("{source} is damaged, and some frames may be missing: {cause}"),
            (_, None) => {}
        }
        Ok(false)
    }

    /// ffmpeg's complaint in the user's terms, without the URL, which may hold a password.
    fn cause(&self, [first, latest]: &[String; 2]) -> String {
        if first.contains("matches no streams") {
            return "it holds no video".into();
        } else if first.contains("Unrecognized option") {
            return "this ffmpeg is too old; install version 5.1 or later".into();
        }
        let reason = latest.rsplit(": ").next().unwrap_or(latest);
        match &self.source {
            Source::Stream(url) => reason.replace(url, &self.source.name()),
            _ if self.size.is_none() => format!("it is not a video that ffmpeg can read ({reason})"),
            _ => reason.into(),
        }
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        let mut child = self.child.lock();
        let _ = child.kill().and_then(|()| child.wait());
    }
}

/// A file's timestamps, moved to start at zero and made to increase.
#[derive(Default)]
struct Timeline {
    shift: f64,
    latest: Option<f64>,
    interval: Option<f64>,
}

impl Timeline {
    fn place(&mut self, stamp: Option<f64>) -> f64 {
        let time = match (stamp.map(|stamp| stamp + self.shift), self.latest) {
            (Some(time), Some(latest)) if time > latest => {
                self.interval = Some(time - latest);
                time
            }
            (shifted, latest) => {
                let interval = self.interval.unwrap_or(USUAL_INTERVAL);
                // A frame that repeats its timestamp slips in, so that those after it keep theirs.
                let repeated = shifted.zip(latest).is_some_and(|(time, latest)| latest - time < interval);
                let time = latest.map_or(0.0, |latest| latest + if repeated { interval / 100.0 } else { interval });
                self.shift += shifted.filter(|_| !repeated).map_or(0.0, |shifted| time - shifted);
                time
            }
        };
        *self.latest.insert(time)
    }
}

pub fn check_file(path: &Path) -> Result<()> {
    ensure!(!std::fs::metadata(path)?.is_dir(), "it is a folder, not a video");
    Ok(())
}

/// Starts ffmpeg and ends it at once, before it spends 50 ms loading its libraries.
pub fn check_installed() -> Result<()> {
    let mut child = command().arg("-version").stdout(Stdio::null()).spawn().map_err(explain)?;
    child.kill().and_then(|()| child.wait())?;
    Ok(())
}

/// The version of the ffmpeg that would be used.
pub fn ffmpeg_version() -> Result<String> {
    let output = command().arg("-version").output().map_err(explain)?;
    Ok(String::from_utf8_lossy(&output.stdout).split_whitespace().nth(2).unwrap_or("unknown").into())
}

/// The ffmpeg beside this program, or else the one on the path.
fn command() -> Command {
    let beside = std::env::current_exe().map(|program| program.with_file_name(format!("ffmpeg{EXE_SUFFIX}")));
    let mut command = Command::new(beside.ok().filter(|path| path.is_file()).unwrap_or_else(|| "ffmpeg".into()));
    command.stdin(Stdio::null()).env("AV_LOG_FORCE_NOCOLOR", "1");
    // Out of the terminal's process group, so that Ctrl-C does not look like a camera that failed.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

fn explain(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::NotFound => anyhow!(
            "ffmpeg is not installed; install it with `sudo apt install ffmpeg`, `brew install ffmpeg` or \
             `winget install ffmpeg`, or put it beside this program"
        ),
        _ => anyhow!(error).context("cannot start ffmpeg"),
    }
}

/// Raises a pipe from 64 kB, at which a frame takes twenty switches between the two processes, to
/// the most that an ordinary user may ask for. A refusal only costs speed.
#[cfg(target_os = "linux")]
fn enlarge(pipe: &impl std::os::fd::AsRawFd) {
    // SAFETY: the descriptor is open, and this request takes one integer.
    unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn broken_timestamps_still_increase_and_gaps_are_kept() {
        let mut timeline = Timeline::default();
        let stamps = [Some(5.0), Some(6.0), Some(6.0), Some(9.0), Some(10.0), None, Some(0.0), Some(1.0)];
        assert_eq!(stamps.map(|stamp| timeline.place(stamp)), [0.0, 1.0, 1.01, 4.0, 5.0, 6.0, 7.0, 8.0]);
    }
}
