//! The API's routes, and how a request becomes a call and its result an answer.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, get, on};
use axum::{Json, Router};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Desk, editor, figure, files, metrics, scene, settings};

/// An engine that takes longer than this to give its status is stuck.
const PATIENCE: Duration = Duration::from_secs(2);

/// The arguments of a call that takes none.
#[derive(Deserialize)]
pub struct Nothing {}

/// A failure with a status of its own. Any other is a 400.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("there is no {0}")]
    Missing(String),
    #[error("{0} exists already")]
    Exists(String),
}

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
        .route("/api/dancer", call(Verb::POST, settings::save_dancer))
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

/// The answer of a call that has nothing to tell.
pub fn done((): ()) -> Json<Value> {
    Json(json!({}))
}

pub fn failure(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({ "error": message }))).into_response()
}

/// A route whose arguments are a GET's query, or any other request's JSON body.
fn call<In, Out>(verb: MethodFilter, work: fn(&Desk, In) -> Result<Out>) -> MethodRouter<Arc<Desk>>
where
    In: DeserializeOwned + 'static,
    Out: IntoResponse + 'static,
{
    on(verb, move |State(desk): State<Arc<Desk>>, method: Method, uri: Uri, body: Bytes| {
        answer(move || {
            let arguments = if method.is_safe() {
                Query::try_from_uri(&uri).map_err(|error| anyhow::anyhow!(error.body_text()))?.0
            } else {
                serde_json::from_slice(if body.is_empty() { b"{}" } else { &body }).context("cannot read the JSON")?
            };
            work(&desk, arguments)
        })
    })
}

/// A route that POST turns on and DELETE turns off.
fn switch(work: fn(&Desk, bool) -> Result<Json<Value>>) -> MethodRouter<Arc<Desk>> {
    on(MethodFilter::POST.or(MethodFilter::DELETE), move |State(desk): State<Arc<Desk>>, method: Method| {
        answer(move || work(&desk, method == Method::POST))
    })
}

/// Does the work where it may block, as any call of the engine can.
async fn answer<Out: IntoResponse>(work: impl FnOnce() -> Result<Out> + Send + 'static) -> Response {
    let respond = || {
        work().map(Out::into_response).unwrap_or_else(|error| {
            let status = match error.downcast_ref() {
                Some(Refusal::Missing(_)) => StatusCode::NOT_FOUND,
                Some(Refusal::Exists(_)) => StatusCode::CONFLICT,
                None => StatusCode::BAD_REQUEST,
            };
            failure(status, &without_excerpts(&format!("{error:#}")))
        })
    };
    let response = tokio::task::spawn_blocking(respond).await;
    response.unwrap_or_else(|error| failure(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string()))
}

/// A message on one line, without the lines of a file that a TOML error quotes: a request can name any file.
fn without_excerpts(message: &str) -> String {
    let is_excerpt = |line: &&str| line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).starts_with('|');
    message.lines().filter(|line| !is_excerpt(line)).collect::<Vec<_>>().join(": ")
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

fn record(desk: &Desk, start: bool) -> Result<Json<Value>> {
    let path = if start { Some(desk.engine.record()?) } else { desk.engine.stop_recording()? };
    Ok(Json(json!({ "path": path.as_ref().map(|path| path.to_string_lossy()) })))
}

fn hold(desk: &Desk, held: bool) -> Result<Json<Value>> {
    desk.engine.hold(held);
    Ok(done(()))
}
