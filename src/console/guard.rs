//! Who may use the console and the viewer.
//!
//! Without a token, being on this machine is the proof. Any page in the user's browser is on this
//! machine too, so requests from other origins are refused, as are other host names, which a page's
//! owner can point at loopback. With a token, the token is the proof and any host name will do.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::Router;
use axum::extract::{Form, Request, State};
use axum::http::header::{ACCEPT, AUTHORIZATION, COOKIE, HOST, ORIGIN, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::call::failure;

/// Attempts are not limited, so a token must be too long to guess.
const SHORTEST_TOKEN: usize = 16;
const LOGIN: &str = "/login";
const LOGIN_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'";
/// Given to every answer that lacks its own. They keep other sites from framing the page or showing its pictures.
const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The rules for one listening address.
pub struct Guard {
    address: SocketAddr,
    token: Option<String>,
    /// Whether the token was made for this run, so that only the link can tell it.
    is_made_up: bool,
}

#[derive(Deserialize)]
struct Login {
    token: String,
}

impl Guard {
    /// An address beyond loopback always has a token: the one given, or else a random one.
    pub fn new(address: SocketAddr, token: Option<String>) -> Result<Self> {
        if let Some(token) = &token {
            ensure!(
                token.len() >= SHORTEST_TOKEN && token.bytes().all(|byte| byte.is_ascii_graphic()),
                "the console's `token` needs {SHORTEST_TOKEN} or more ASCII characters, with no spaces"
            );
        }
        if token.is_some() || address.ip().is_loopback() {
            return Ok(Self { address, token, is_made_up: false });
        }
        let mut random = [0; SHORTEST_TOKEN * 3 / 4];
        getrandom::fill(&mut random)?;
        Ok(Self { address, token: Some(BASE64_URL_SAFE_NO_PAD.encode(random)), is_made_up: true })
    }

    /// The page's address on this machine. It holds a made-up token, and never the user's own.
    pub fn link(&self) -> String {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        match self.token.as_deref().filter(|_| self.is_made_up) {
            Some(token) => format!("http://{address}{LOGIN}?token={}", utf8_percent_encode(token, NON_ALPHANUMERIC)),
            None => format!("http://{address}/"),
        }
    }

    /// Puts every route behind the rules.
    pub(super) fn protect(self, routes: Router) -> Router {
        let guard = Arc::new(self);
        let login = get(log_in).post(log_in).with_state(guard.clone());
        routes.route(LOGIN, login).layer(middleware::from_fn_with_state(guard, check))
    }

    /// The cookie of a browser that has given this token. Browsers send a cookie to every port of
    /// a host, so its name has the port, and its value does not reveal the token.
    fn cookie(&self, token: &str) -> String {
        format!("duetcap-{}={}", self.address.port(), BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(token)))
    }

    fn admits(&self, headers: &HeaderMap) -> bool {
        let Some(token) = &self.token else { return true };
        let texts = |name| headers.get_all(name).into_iter().filter_map(|value: &HeaderValue| value.to_str().ok());
        let mut bearers = texts(AUTHORIZATION).filter_map(|text| text.split_once(' '));
        let cookie = self.cookie(token);
        bearers.any(|(scheme, given)| scheme.eq_ignore_ascii_case("bearer") && is_same(given, token))
            || texts(COOKIE).flat_map(|text| text.split(';')).any(|given| is_same(given, &cookie))
    }

    fn refusal(&self, request: &Request) -> Option<Response> {
        let headers = request.headers();
        let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = request.uri().authority().cloned().or_else(|| text(HOST.as_str())?.parse().ok());
        let Some(host) = host.filter(|host| self.token.is_some() || is_loopback(host)) else {
            return Some(failure(StatusCode::FORBIDDEN, "without a token, the host must be localhost or 127.0.0.1"));
        };
        let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, origin)| host == *origin);
        // A picture or script in another site's page carries no origin. A link from there is harmless.
        let is_embedded = matches!(text("sec-fetch-site"), Some("cross-site" | "same-site"))
            && text("sec-fetch-dest") != Some("document");
        if is_embedded || !text(ORIGIN.as_str()).is_none_or(is_own) {
            return Some(failure(StatusCode::FORBIDDEN, "pages of other origins may not use the console"));
        }
        (request.uri().path() != LOGIN && !self.admits(headers)).then(|| challenge(headers, ""))
    }
}

/// Compares digests, so that the time taken says nothing of the secret.
fn is_same(given: &str, secret: &str) -> bool {
    Sha256::digest(given.trim()) == Sha256::digest(secret)
}

fn is_loopback(authority: &Authority) -> bool {
    let host = authority.host().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Asks for the token: a person with a form, and a program with an error.
fn challenge(headers: &HeaderMap, complaint: &'static str) -> Response {
    let is_person = headers.get(ACCEPT).is_some_and(|kinds| kinds.as_bytes().starts_with(b"text/html"));
    let answer = if is_person {
        let page = include_str!("page/login.html").replace("<!-- complaint -->", complaint);
        ([("content-security-policy", LOGIN_POLICY)], Html(page)).into_response()
    } else {
        failure(StatusCode::UNAUTHORIZED, "give the console's token, as `Authorization: Bearer TOKEN`")
    };
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], answer).into_response()
}

async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.refusal(&request) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn log_in(State(guard): State<Arc<Guard>>, headers: HeaderMap, Form(login): Form<Login>) -> Response {
    let Some(token) = &guard.token else { return Redirect::to("/").into_response() };
    if !is_same(&login.token, token) {
        return challenge(&headers, "That is not the token.");
    }
    ([(SET_COOKIE, format!("{}; Path=/; HttpOnly; SameSite=Lax", guard.cookie(token)))], Redirect::to("/"))
        .into_response()
}

#[cfg(test)]
mod tests {
    use axum::body::Body;

    use super::*;

    #[test]
    fn only_loopback_goes_without_a_token() {
        for (address, is_open) in [("127.0.0.1:1", true), ("[::1]:1", true), ("0.0.0.0:1", false), ("[::]:1", false)] {
            let guard = Guard::new(address.parse().unwrap(), None).unwrap();
            let request = Request::get("/").header(HOST, "localhost:1").body(Body::empty()).unwrap();
            assert_eq!(guard.refusal(&request).is_none(), is_open, "{address}");
            assert_eq!(guard.link().contains("token="), !is_open, "{address}");
        }
    }

    #[test]
    fn made_up_tokens_differ_and_a_given_one_is_not_in_the_link() {
        let link =
            |token: Option<&str>| Guard::new("0.0.0.0:1".parse().unwrap(), token.map(Into::into)).unwrap().link();
        assert_ne!(link(None), link(None));
        assert_eq!(link(Some("sixteen-letters!")), "http://127.0.0.1:1/");
    }

    #[test]
    fn a_name_that_only_looks_like_loopback_is_not() {
        for host in ["localhost.example", "127.0.0.1.example:9090", "localhost@example", "[::2]"] {
            assert!(!is_loopback(&host.parse().unwrap()), "{host}");
        }
        for host in ["LocalHost:9090", "127.0.0.2", "[::1]:9090"] {
            assert!(is_loopback(&host.parse().unwrap()), "{host}");
        }
    }
}
