//! The API's routes, and the calls that go straight to the engine.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::{MethodFilter, get};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::call::{Nothing, answer, call, done, failure, switch};
use super::{Desk, editor, figure, files, metrics, scene, settings};

/// An engine that takes longer than this to give its status is stuck.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn routes() -> Router<Arc<Desk>> {
    use MethodFilter as Verb;
    Router::new()
        .route("/healthz", get(health))
        .route("/metrics", call(Verb::GET, metrics::report))
        .route("/api/status", call(Verb::GET, |desk, Nothing {}| Ok(Json(desk.engine.status()))))
        .route("/api/config", call(Verb::GET, settings::read).merge(call(Verb::PATCH, settings::change)))
        .route("/api/save", call(Verb::POST, settings::save))
        .route("/api/devices", call(Verb::GET, settings::devices))
        .route("/api/files", call(Verb::GET, files::list))
        .route("/api/dancer", call(Verb::POST, settings::save_dancer).merge(call(Verb::DELETE, measure)))
        .route("/api/calibration", switch(calibrate))
        .route("/api/recording", switch(record))
        .route("/api/hold", switch(hold))
        .route("/api/recentre", call(Verb::POST, |desk, Nothing {}| desk.engine.recentre().map(done)))
        .route("/api/picture", call(Verb::GET, scene::picture))
        .route("/api/scene", call(Verb::GET, scene::describe))
        .route("/api/avatar", call(Verb::GET, figure::describe))
        .route("/api/avatar/mesh", call(Verb::GET, figure::mesh))
        .route("/api/avatar/texture", call(Verb::GET, figure::texture))
        .route("/api/editor", call(Verb::POST, editor::show).merge(call(Verb::DELETE, editor::leave)))
        .route("/api/keyframes", call(Verb::GET, editor::open).merge(call(Verb::POST, editor::save)))
        .fallback(async || failure(StatusCode::NOT_FOUND, "there is nothing at this address"))
}

/// Fails only where a restart would help, so an unplugged camera is a warning and no failure.
async fn health(State(desk): State<Arc<Desk>>) -> Response {
    let report = answer(move || {
        let status = desk.engine.status();
        Ok(Json(json!({ "tracking": status.tracking, "warnings": status.warnings.len() })))
    });
    let stuck = |_| failure(StatusCode::SERVICE_UNAVAILABLE, "the engine does not answer");
    tokio::time::timeout(PATIENCE, report).await.unwrap_or_else(stuck)
}

fn calibrate(desk: &Desk, start: bool) -> Result<Json<Value>> {
    match start {
        true => desk.engine.calibrate()?,
        false => desk.engine.cancel_calibration(),
    }
    Ok(done(()))
}

fn measure(desk: &Desk, Nothing {}: Nothing) -> Result<Json<Value>> {
    desk.engine.measure_dancer();
    Ok(done(()))
}

fn record(desk: &Desk, start: bool) -> Result<Json<Value>> {
    let path = if start { Some(desk.engine.record()?) } else { desk.engine.stop_recording()? };
    Ok(Json(json!({ "path": path.as_ref().map(|path| path.to_string_lossy()) })))
}

fn hold(desk: &Desk, held: bool) -> Result<Json<Value>> {
    desk.engine.hold(held);
    Ok(done(()))
}
