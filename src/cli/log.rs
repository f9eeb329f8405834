//! Messages on standard error.

use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::time::Duration;

use crossbeam_channel::{Sender, bounded};
use tracing_subscriber::EnvFilter;

/// Lines that may wait for a terminal that is paused; later ones are lost.
const BACKLOG: usize = 1024;
/// How long the lines that wait get at the end.
const FLUSH_TIME: Duration = Duration::from_millis(100);

/// Lines on their way to the thread that prints them, each with a sender that is dropped once it is printed.
type Queue = Sender<(Vec<u8>, Option<Sender<()>>)>;
static QUEUE: OnceLock<Queue> = OnceLock::new();

struct Line;

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(queue) = QUEUE.get() else { return io::stderr().write(bytes) };
        let _ = queue.try_send((bytes.to_vec(), None));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Prints our own messages, or those that `DUETCAP_LOG` chooses.
pub fn start() {
    let filter = EnvFilter::try_from_env("DUETCAP_LOG").unwrap_or_else(|_| EnvFilter::new("duetcap=info"));
    let format = tracing_subscriber::fmt().without_time().with_target(false).with_ansi(io::stderr().is_terminal());
    format.with_env_filter(filter).with_writer(|| Line).init();
}

/// From now on, a paused terminal or a full pipe cannot stall a thread that logs.
pub fn never_block() {
    QUEUE.get_or_init(|| {
        let (queue, lines): (Queue, _) = bounded(BACKLOG);
        std::thread::spawn(move || lines.iter().for_each(|(bytes, _printed)| drop(io::stderr().write_all(&bytes))));
        queue
    });
}

/// Waits a moment for the lines that are not yet printed.
pub fn flush() {
    let (printed, wait) = bounded(0);
    if QUEUE.get().is_some_and(|queue| queue.try_send((Vec::new(), Some(printed))).is_ok()) {
        let _ = wait.recv_timeout(FLUSH_TIME);
    }
}
