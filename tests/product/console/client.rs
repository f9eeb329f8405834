//! A running console, and plain HTTP to it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::duetcap;

/// Long enough for a machine that is busy with other tests.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Console {
    /// Host and port.
    pub address: String,
    /// The rest of the link that the program printed.
    pub link: String,
    folder: TempDir,
    process: Child,
}

pub struct Answer {
    pub status: u16,
    head: String,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }
}

impl Console {
    /// Runs the program in an empty folder, with this text as `duetcap.toml` if there is any.
    pub fn start(config: &str, arguments: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        if !config.is_empty() {
            std::fs::write(folder.path().join("duetcap.toml"), config).unwrap();
        }
        let process = spawn(folder.path(), arguments);
        let mut console = Self { address: String::new(), link: String::new(), folder, process };
        console.connect();
        console
    }

    /// Ends the program, and runs it again in the same folder.
    pub fn restart(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
        self.process = spawn(self.folder.path(), &["run"]);
        self.connect();
    }

    fn connect(&mut self) {
        self.wait("the console", || self.text("log").contains("; press Ctrl-C"));
        let log = self.text("log");
        let link = log.split("console is at http://").nth(1).unwrap().split(';').next().unwrap();
        let (address, link) = link.split_at(link.find('/').unwrap());
        (self.address, self.link) = (address.into(), link.into());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Sends a request such as `GET /`, with the right Host unless the headers have one.
    pub fn send(&self, line: &str, headers: &[&str], body: &str) -> Answer {
        let host = format!("Host: {}", self.address);
        let host = (!headers.iter().any(|header| header.starts_with("Host:"))).then_some(&*host);
        let headers: String = headers.iter().copied().chain(host).flat_map(|header| [header, "\r\n"]).collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let request = format!("{line} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        // A refusal may come before the body is read, and end the connection with an error.
        let mut bytes = Vec::new();
        let _ = stream.write_all(request.as_bytes());
        let _ = stream.read_to_end(&mut bytes);
        let end = bytes.windows(4).position(|four| four == b"\r\n\r\n").expect(line);
        let head = String::from_utf8_lossy(&bytes[..end]).into_owned();
        Answer { status: head[9..12].parse().unwrap(), head, body: bytes.split_off(end + 4) }
    }

    /// Makes a call that must succeed.
    pub fn call(&self, line: &str, body: Value) -> Value {
        self.expect(200, line, body)
    }

    pub fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), Value::Null)
    }

    /// Makes a call that must fail with this status, and with a message that holds these words.
    pub fn refuses(&self, line: &str, body: Value, status: u16, words: &str) {
        let answer = self.expect(status, line, body);
        assert!(answer["error"].as_str().unwrap().contains(words), "{line}: {answer}");
    }

    fn expect(&self, status: u16, line: &str, body: Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let answer = self.send(line, &[], &body);
        assert_eq!(answer.status, status, "{line} {body}: {}", answer.text());
        serde_json::from_slice(&answer.body).unwrap()
    }

    pub fn wait(&self, what: &str, mut is_done: impl FnMut() -> bool) {
        let start = Instant::now();
        while !is_done() {
            assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}; the log:\n{}", self.text("log"));
            std::thread::sleep(Duration::from_millis(40));
        }
    }

    /// Waits until the avatar's pose changes.
    pub fn wait_for_movement(&self) {
        let before = self.get("/api/scene")["moves"].take();
        self.wait("the avatar to move", || self.get("/api/scene")["moves"] != before);
    }

    /// Waits until the avatar keeps its pose while more poses are sent. Its limbs settle first.
    pub fn wait_for_rest(&self) {
        let poses = || self.get("/api/status")["poses"].as_u64().unwrap();
        let place =
            || serde_json::from_value::<Vec<Vec<f64>>>(self.get("/api/scene")["moves"].take()).unwrap().concat();
        self.wait("the avatar to rest", || {
            let (before, sent) = (place(), poses());
            self.wait("more poses", || poses() > sent + 10);
            before.iter().zip(place()).all(|(then, now)| (then - now).abs() < 0.01)
        });
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn spawn(folder: &Path, arguments: &[&str]) -> Child {
    let mut command = duetcap();
    command.current_dir(folder).args(arguments).arg("--no-open");
    if !arguments.contains(&"--listen") {
        command.args(["--listen", "127.0.0.1:0"]);
    }
    command.stderr(std::fs::File::create(folder.join("log")).unwrap()).spawn().unwrap()
}
