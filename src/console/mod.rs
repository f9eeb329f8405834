//! The operator's web page, and the JSON API behind it. `docs/console.md` describes both.
//!
//! The page asks for everything that it shows, so a browser that freezes or goes away costs nothing.

mod api;
mod assets;
mod call;
mod editor;
mod figure;
mod files;
mod guard;
mod metrics;
mod scene;
mod settings;

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use axum::serve::ListenerExt;
use parking_lot::Mutex;

pub use self::guard::Guard;
use crate::engine::Engine;

/// Requests that are worked on at once. Others wait their turn.
const WORKERS: usize = 16;

/// What every request works on.
struct Desk {
    engine: Engine,
    /// The folder of the show's config, beside which calibrations, dancers and keyframes are saved.
    folder: PathBuf,
    /// Held throughout a change or a save of the config. Reading does not wait for it.
    changing: Mutex<()>,
    store: Mutex<settings::Store>,
    modes: Mutex<settings::Modes>,
    pictures: Mutex<scene::Pictures>,
    revision: Mutex<figure::Revision>,
    playback: Mutex<Option<editor::Playback>>,
}

/// Serves a show's console and viewer for the life of the process. The page saves the config to `file`.
pub fn serve(listener: TcpListener, guard: Guard, engine: Engine, file: Option<&Path>) -> Result<()> {
    let viewer = engine.viewer().routes();
    let desk = Desk {
        engine,
        folder: file.and_then(Path::parent).unwrap_or(Path::new("")).into(),
        changing: Mutex::default(),
        store: Mutex::new(settings::Store::new(file)),
        modes: Mutex::default(),
        pictures: Mutex::default(),
        revision: Mutex::default(),
        playback: Mutex::default(),
    };
    let routes = guard.protect(api::routes().with_state(Arc::new(desk)).merge(assets::routes()).merge(viewer));
    // A runtime of its own, which is never shut down, so that a slow request cannot delay the exit.
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(WORKERS).enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = {
        let _entered = runtime.enter();
        tokio::net::TcpListener::from_std(listener)?
    };
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let work = move || runtime.block_on(axum::serve(listener, routes).into_future());
    std::thread::Builder::new().name("console".into()).spawn(work)?;
    Ok(())
}
