//! Serves Rerun's web viewer, and the one gRPC call that it and the native viewer read from.
//!
//! Rerun's own server lets pages from rerun.io read the stream, answers to any host name and takes
//! data from anyone. This one only sends, on the same port as the page, so the console's guard covers both.

use std::convert::Infallible;
use std::sync::LazyLock;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use re_web_viewer_server::WebViewerData;

use super::live::Viewer;

/// Lets the page reach its own origin alone, which silences the analytics built into Rerun's viewer.
const POLICY: &str = "default-src 'self' blob: data:; script-src 'self' 'wasm-unsafe-eval'; \
    style-src 'unsafe-inline'; frame-ancestors 'self'";
const STREAM: &str = "/rerun.sdk_comms.v1alpha1.MessageProxyService/ReadMessages";

static ASSETS: LazyLock<Option<WebViewerData>> = LazyLock::new(|| WebViewerData::load(None).ok());

impl Viewer {
    /// The page at `/viewer/` and the stream that it and native viewers read. They are unguarded:
    /// whoever serves them must check the host, the origin and any token.
    pub fn routes(&self) -> Router {
        let asset = |kind: &'static str, bytes: fn(&'static WebViewerData) -> &'static [u8]| {
            get(move || async move {
                ASSETS.as_ref().map(|assets| ([(CONTENT_TYPE, kind)], bytes(assets))).ok_or(StatusCode::NOT_FOUND)
            })
        };
        Router::new()
            .route("/viewer/", get(([(CONTENT_SECURITY_POLICY, POLICY)], Html(include_str!("page.html")))))
            .route("/viewer/page.js", get(([(CONTENT_TYPE, "text/javascript")], include_str!("page.js"))))
            .route("/viewer/rerun.js", asset("text/javascript", WebViewerData::viewer_js))
            .route("/viewer/rerun.wasm", asset("application/wasm", WebViewerData::viewer_wasm))
            .route(STREAM, post(stream))
            .with_state(self.clone())
    }
}

/// Answers gRPC and gRPC-Web alike: they differ only in how a stream ends, and this one does not.
async fn stream(State(viewer): State<Viewer>, headers: HeaderMap, _request: Bytes) -> Response {
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let Some(kind) = kind.filter(|kind| kind.starts_with("application/grpc")) else {
        return StatusCode::UNSUPPORTED_MEDIA_TYPE.into_response();
    };
    let mut parcels = viewer.watch();
    let parcels = futures_util::stream::poll_fn(move |context| {
        parcels.poll_recv(context).map(|parcel| parcel.map(Ok::<_, Infallible>))
    });
    ([(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-store")], Body::from_stream(parcels)).into_response()
}
