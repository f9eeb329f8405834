//! How a request becomes a call, and its result an answer.

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Json;
use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, on};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Desk;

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

/// The answer of a call that has nothing to tell.
pub fn done((): ()) -> Json<Value> {
    Json(json!({}))
}

pub fn failure(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({ "error": message }))).into_response()
}

/// A route whose arguments are a GET's query, or any other request's JSON body.
pub fn call<In, Out>(verb: MethodFilter, work: fn(&Desk, In) -> Result<Out>) -> MethodRouter<Arc<Desk>>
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
pub fn switch(work: fn(&Desk, bool) -> Result<Json<Value>>) -> MethodRouter<Arc<Desk>> {
    on(MethodFilter::POST.or(MethodFilter::DELETE), move |State(desk): State<Arc<Desk>>, method: Method| {
        answer(move || work(&desk, method == Method::POST))
    })
}

/// Does the work where it may block, as any call of the engine can.
pub async fn answer<Out: IntoResponse>(work: impl FnOnce() -> Result<Out> + Send + 'static) -> Response {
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
