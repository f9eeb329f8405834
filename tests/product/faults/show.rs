//! A running `duetcap run`, seen from outside: its log, its status and its VMC stream.

use std::io::{Read, Write};
use std::net::{TcpStream, UdpSocket};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rosc::{OscPacket, OscType};
use serde_json::Value;

use super::cameras::{Behaviour, Camera, Protocol, RATE};
use crate::support::{duetcap, studio};

/// Long enough for a machine that is busy with other tests. The soak script measures the true times.
const PATIENCE: Duration = Duration::from_secs(30);

/// One frame of the VMC stream.
#[derive(Clone, Debug)]
pub struct Sent {
    pub arrival: Instant,
    pub tracked: bool,
    /// The hips' position and rotation.
    pub hips: Vec<f32>,
}

pub struct Show {
    pub cameras: [Camera; 2],
    pub folder: tempfile::TempDir,
    pub address: String,
    process: Child,
    sent: Arc<Mutex<Vec<Sent>>>,
}

impl Show {
    /// Starts a show on two working MJPEG cameras, and waits until it tracks with both.
    pub fn running(adjust: impl FnOnce(&mut Command)) -> Self {
        let show = Self::start(Protocol::Mjpeg, [Behaviour::Shows(0), Behaviour::Shows(1)], adjust);
        show.wait_for_both();
        show
    }

    /// Starts a show in its own folder, with the scene's calibration and the fast model.
    pub fn start(protocol: Protocol, behaviours: [Behaviour; 2], adjust: impl FnOnce(&mut Command)) -> Self {
        protocol.clips();
        let (folder, start) = (tempfile::tempdir().unwrap(), Instant::now());
        let cameras = behaviours.map(|behaviour| Camera::new(protocol, behaviour, start));
        let (receiver, mut command) = (UdpSocket::bind("127.0.0.1:0").unwrap(), duetcap());
        let config =
            format!("calibration = {:?}\npose = {{ quality = 'fast', threads = 1 }}", studio("salsa/cameras.toml"));
        std::fs::write(folder.path().join("show.toml"), config).unwrap();
        command.current_dir(&folder).args(["run", "--config", "show.toml", "--no-open", "--listen", "127.0.0.1:0"]);
        command.args(["--camera", &cameras[0].url, "--camera", &cameras[1].url]);
        command.arg("--vmc").arg(receiver.local_addr().unwrap().to_string());
        adjust(command.stderr(std::fs::File::create(folder.path().join("log")).unwrap()));
        let mut show =
            Self { cameras, folder, address: String::new(), process: command.spawn().unwrap(), sent: Arc::default() };
        let sent = show.sent.clone();
        thread::spawn(move || receive(&receiver, &sent));
        show.wait_for_log("press Ctrl-C");
        show.address = show.log().split("console is at http://").nth(1).unwrap().split('/').next().unwrap().into();
        show
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.path("log")).unwrap()
    }

    /// Sends a request, and leaves the answer to be read or not.
    pub fn request(&self, line: &str, headers: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        write!(stream, "{line} HTTP/1.0\r\nHost: {}\r\n{headers}\r\n", self.address).unwrap();
        stream
    }

    pub fn status(&self) -> Value {
        let mut answer = String::new();
        self.request("GET /api/status", "").read_to_string(&mut answer).unwrap();
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).expect(&answer)
    }

    pub fn sent(&self) -> Vec<Sent> {
        self.sent.lock().unwrap().clone()
    }

    pub fn wait(&self, what: &str, mut is_done: impl FnMut() -> bool) {
        let start = Instant::now();
        while !is_done() {
            assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}; the log:\n{}", self.log());
            thread::sleep(Duration::from_millis(40));
        }
    }

    pub fn wait_for_log(&self, text: &str) {
        self.wait(text, || self.log().contains(text));
    }

    pub fn wait_for_status(&self, what: &str, is_done: impl Fn(&Value) -> bool) {
        self.wait(what, || is_done(&self.status()));
    }

    /// Waits until both cameras see the dancer where the calibration says.
    pub fn wait_for_both(&self) {
        /// Pixels. With the cameras exchanged, the fit is tens.
        const SOUND_FIT: f64 = 8.0;
        let fits =
            |camera: &Value| camera["sees_dancer"] == true && camera["fit"].as_f64().is_some_and(|fit| fit < SOUND_FIT);
        self.wait_for_status("both cameras", |status| {
            status["tracking"] == "full" && fits(&status["cameras"][0]) && fits(&status["cameras"][1])
        });
    }

    /// Waits for a warning about a camera, or about none, and checks that it has a cure.
    pub fn wait_for_warning(&self, camera: Option<usize>, text: &str) {
        self.wait_for_status(text, |status| {
            status["warnings"].as_array().unwrap().iter().any(|warning| {
                warning["camera"] == Value::from(camera)
                    && warning["message"].as_str().unwrap().contains(text)
                    && warning["cure"] != ""
            })
        });
    }

    /// Waits for the VMC frames of about half a second from now on.
    pub fn next_frames(&self) -> Vec<Sent> {
        let first = self.sent().len();
        self.wait("poses", || self.sent().len() > first + RATE as usize);
        self.sent().split_off(first)
    }

    /// Checks that the avatar is following the dancer.
    pub fn assert_dancing(&self) {
        let frames = self.next_frames();
        let moves = frames.windows(2).filter(|pair| pair[0].hips != pair[1].hips).count();
        assert!(moves > frames.len() / 4 && frames.iter().any(|frame| frame.tracked), "{frames:?}\n{}", self.log());
    }

    /// Checks that output never waited for a camera, which takes a second or more to be opened again.
    pub fn assert_unbroken(&self) {
        let longest = self.sent().windows(2).map(|pair| pair[1].arrival - pair[0].arrival).max().unwrap();
        assert!(longest < Duration::from_secs(1), "a gap of {longest:?}; the log:\n{}", self.log());
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Sends a signal, and waits for the end.
    #[cfg(target_os = "linux")]
    pub fn end(&mut self, signal: libc::c_int) -> std::process::ExitStatus {
        // SAFETY: the call takes two integers, and the process is ours and has not been waited for.
        unsafe { libc::kill(self.id() as libc::pid_t, signal) };
        let start = Instant::now();
        while self.process.try_wait().unwrap().is_none() && start.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(10));
        }
        self.process.try_wait().unwrap().expect("the show ignores the signal")
    }
}

impl Drop for Show {
    fn drop(&mut self) {
        self.cameras.iter().for_each(|camera| camera.set(Behaviour::Unplugged));
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn receive(socket: &UdpSocket, sent: &Mutex<Vec<Sent>>) {
    let (mut datagram, mut hips) = ([0; 2048], Vec::new());
    while let Ok(length) = socket.recv(&mut datagram) {
        let OscPacket::Bundle(bundle) = rosc::decoder::decode_udp(&datagram[..length]).unwrap().1 else { continue };
        for packet in bundle.content {
            let OscPacket::Message(message) = packet else { continue };
            if message.args.first() == Some(&"Hips".into()) {
                hips = message.args.into_iter().filter_map(OscType::float).collect();
            } else if message.addr == "/VMC/Ext/OK" {
                let tracked = message.args.get(3) == Some(&OscType::Int(1));
                sent.lock().unwrap().push(Sent { arrival: Instant::now(), tracked, hips: hips.clone() });
            }
        }
    }
}
