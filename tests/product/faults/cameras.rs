//! Network cameras on loopback that play a studio scene and fail on request.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crate::support::{ffmpeg, studio};

/// Half the scene's rate, at half its size, so that the tests leave a small machine some time.
pub const RATE: f64 = 15.0;
const CLIP: &str = "-t 20 -vf framestep=2,scale=640:360:flags=area";
const JPEG: &str = "-q:v 4 -f mjpeg";
/// Slices that each fit an RTP packet, a delimiter before each frame, and three keyframes a second.
const H264: &str = "-c:v libx264 -preset ultrafast -tune zerolatency -crf 20 -threads 1 \
    -x264-params slice-max-size=1200:aud=1:keyint=5:repeat-headers=1 -f h264";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Mjpeg,
    Rtsp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Behaviour {
    /// Sends the scene's first or second camera.
    Shows(usize),
    Dark,
    Unplugged,
    /// Keeps the connection and sends nothing.
    Frozen,
    Corrupt,
}

type Frames = Vec<Vec<u8>>;

/// The scene's two cameras and then a dark picture, each cut into frames at a mark.
fn encode(codec: &str, mark: &[u8]) -> [Frames; 3] {
    [("salsa/a.mp4", ""), ("salsa/b.mp4", ""), ("salsa/a.mp4", ",drawbox=c=black:t=fill -frames:v 5")].map(
        |(video, more)| {
            let mut ffmpeg = ffmpeg();
            ffmpeg.arg("-i").arg(studio(video));
            let bytes = ffmpeg.args(format!("{CLIP}{more} {codec} -").split_whitespace()).output().unwrap().stdout;
            split(&bytes, mark).map(<[u8]>::to_vec).collect()
        },
    )
}

/// The pieces that each start with a mark.
fn split<'a>(bytes: &'a [u8], mark: &[u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let starts = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(mark));
    let cuts: Vec<usize> = starts.chain([bytes.len()]).collect();
    (1..cuts.len()).map(move |piece| &bytes[cuts[piece - 1]..cuts[piece]])
}

impl Protocol {
    pub fn clips(self) -> &'static [Frames; 3] {
        static JPEGS: LazyLock<[Frames; 3]> = LazyLock::new(|| encode(JPEG, b"\xff\xd8"));
        static UNITS: LazyLock<[Frames; 3]> = LazyLock::new(|| encode(H264, b"\0\0\x01\x09"));
        if self == Self::Mjpeg { &JPEGS } else { &UNITS }
    }
}

pub struct Camera {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Clone, Copy)]
struct State {
    behaviour: Behaviour,
    /// Frames sent each second. The dance keeps its speed.
    rate: f64,
}

impl Camera {
    /// Starts a camera whose dance began at `start`.
    pub fn new(protocol: Protocol, behaviour: Behaviour, start: Instant) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if protocol == Protocol::Mjpeg { "http" } else { "rtsp" };
        let url = format!("{scheme}://{}/live", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { behaviour, rate: RATE }));
        let shared = state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let state = shared.clone();
                thread::spawn(move || serve(client, protocol, &state, start));
            }
        });
        Self { url, state }
    }

    pub fn set(&self, behaviour: Behaviour) {
        self.state.lock().unwrap().behaviour = behaviour;
    }

    pub fn set_rate(&self, rate: f64) {
        self.state.lock().unwrap().rate = rate;
    }
}

fn serve(mut client: TcpStream, protocol: Protocol, state: &Mutex<State>, start: Instant) -> io::Result<()> {
    if state.lock().unwrap().behaviour == Behaviour::Unplugged {
        return Ok(());
    }
    client.set_nodelay(true)?;
    greet(&mut client, protocol)?;
    let (mut random, mut sequence) = (fastrand::Rng::with_seed(5), 0);
    loop {
        let interval = 1.0 / state.lock().unwrap().rate;
        thread::sleep(Duration::from_secs_f64(interval - start.elapsed().as_secs_f64() % interval));
        let (behaviour, seconds) = (state.lock().unwrap().behaviour, start.elapsed().as_secs_f64());
        let clip = &protocol.clips()[match behaviour {
            Behaviour::Unplugged => return Ok(()),
            Behaviour::Frozen => continue,
            Behaviour::Shows(camera) => camera,
            Behaviour::Corrupt => 0,
            Behaviour::Dark => 2,
        }];
        let mut frame = clip[(seconds * RATE) as usize % clip.len()].clone();
        if behaviour == Behaviour::Corrupt {
            frame.iter_mut().skip(20).for_each(|byte| *byte = random.u8(..));
        }
        client.write_all(&match protocol {
            Protocol::Mjpeg => {
                let head = format!("--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n", frame.len());
                [head.as_bytes(), &frame, b"\r\n"].concat()
            }
            Protocol::Rtsp => rtp_packets(&frame, seconds, &mut sequence),
        })?;
    }
}

/// Answers requests up to the one that asks for video.
fn greet(client: &mut TcpStream, protocol: Protocol) -> io::Result<()> {
    let mut lines = BufReader::new(client.try_clone()?).lines();
    loop {
        let request: Vec<String> = lines.by_ref().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        if protocol == Protocol::Mjpeg {
            return client
                .write_all(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=frame\r\n\r\n");
        }
        let number = request.iter().find(|line| line.starts_with("CSeq")).ok_or(io::ErrorKind::UnexpectedEof)?;
        let description = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=dance\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n\
            a=rtpmap:96 H264/90000\r\na=control:video\r\n";
        let rest = match request[0].split(' ').next() {
            Some("DESCRIBE") => {
                format!("Content-Type: application/sdp\r\nContent-Length: {}\r\n\r\n{description}", description.len())
            }
            Some("SETUP") => "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n".into(),
            _ => "\r\n".into(),
        };
        client.write_all(format!("RTSP/1.0 200 OK\r\n{number}\r\n{rest}").as_bytes())?;
        if request[0].starts_with("PLAY") {
            return Ok(());
        }
    }
}

/// One H.264 frame as RTP interleaved in TCP, a packet to each unit (RFC 2326 and RFC 6184).
fn rtp_packets(frame: &[u8], seconds: f64, sequence: &mut u16) -> Vec<u8> {
    let (units, mut packets): (Vec<&[u8]>, _) = (split(frame, b"\0\0\x01").collect(), Vec::new());
    for (index, unit) in units.iter().enumerate() {
        // The zero that may start the next mark is not part of the unit.
        let unit = unit.strip_suffix(b"\0").unwrap_or(unit).get(3..).unwrap_or_default();
        let last = if index + 1 == units.len() { 0x80 } else { 0 };
        *sequence = sequence.wrapping_add(1);
        let (length, stamp) = ((12 + unit.len() as u16).to_be_bytes(), ((seconds * 90_000.0) as u32).to_be_bytes());
        packets
            .extend([b"$\0", &length, &[0x80, last | 96], &sequence.to_be_bytes(), &stamp[..], b"SSRC", unit].concat());
    }
    packets
}
