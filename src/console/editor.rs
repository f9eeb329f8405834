//! The pose editor: showing keyframes on the avatar, and opening and saving their files.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::Json;
use crossbeam_channel::{Sender, bounded};
use serde::Deserialize;
use serde_json::Value;

use super::call::{Nothing, done};
use super::{Desk, files};
use crate::animate::{Keyframes, Player};
use crate::capture::now;
use crate::formats::keyframes;

/// Sixty poses a second, as two cameras give.
const STEP: Duration = Duration::from_micros(16_667);
/// Bytes of JSON, or about a thousand keys of a whole body. With room for edits, it fits in a request.
const LARGEST_MOVEMENT: usize = 1 << 20;

/// A movement that plays here and not in the page, so that receivers get it smoothly whatever the browser does.
pub struct Playback {
    /// Dropped to end it.
    running: Sender<()>,
    thread: JoinHandle<()>,
}

/// Returns once the last pose has been shown.
fn stop(playback: &mut Option<Playback>) {
    if let Some(Playback { running, thread }) = playback.take() {
        drop(running);
        drop(thread.join());
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Show {
    keyframes: Keyframes,
    #[serde(default)]
    time: f64,
    #[serde(default)]
    play: bool,
}

/// Puts keyframes in place of the dancer: still at a time, or playing from it.
pub fn show(desk: &Desk, Show { keyframes, time, play }: Show) -> Result<Json<Value>> {
    let (engine, avatar) = (desk.engine.clone(), desk.engine.avatar());
    let player = Player::new(&keyframes, &avatar)?;
    let mut playback = desk.playback.lock();
    stop(&mut playback);
    engine.show(Some(player.pose(time)))?;
    if play {
        let ((running, stopped), start) = (bounded(0), now() - time);
        let thread = std::thread::Builder::new().name("playback".into()).spawn(move || {
            while stopped.recv_timeout(STEP).is_err_and(|error| error.is_timeout())
                && Arc::ptr_eq(&engine.avatar(), &avatar)
                && engine.show(Some(player.pose(now() - start))).is_ok()
            {}
        })?;
        *playback = Some(Playback { running, thread });
    }
    Ok(done(()))
}

/// Gives the avatar back to the dancer.
pub fn leave(desk: &Desk, _: Nothing) -> Result<Json<Value>> {
    let mut playback = desk.playback.lock();
    stop(&mut playback);
    desk.engine.show(None).map(done)
}

#[derive(Deserialize)]
pub struct Open {
    path: PathBuf,
}

pub fn open(desk: &Desk, Open { path }: Open) -> Result<Json<Keyframes>> {
    let keyframes = keyframes::read(&path)?;
    Player::new(&keyframes, &desk.engine.avatar())?;
    let fits = serde_json::to_vec(&keyframes)?.len() <= LARGEST_MOVEMENT;
    ensure!(fits, "{} has too many keys for the editor; `duetcap animate` can play it", path.display());
    Ok(Json(keyframes))
}

#[derive(Deserialize)]
pub struct Save {
    #[serde(flatten)]
    target: files::Target,
    keyframes: Keyframes,
}

pub fn save(desk: &Desk, Save { target, keyframes }: Save) -> Result<Json<Value>> {
    Player::new(&keyframes, &desk.engine.avatar())?;
    target.save(&desk.folder.join("keyframes"), "keys.toml", |path| keyframes::write(path, &keyframes))
}
