//! Who may reach the console, its pictures and the viewer.

use serde_json::Value;

use super::client::Console;
use crate::support::{duetcap, fails, repository};

/// One of each kind of route, with the status that it gives to a request that is let in.
const ROUTES: [(&str, u16); 10] = [
    ("GET /", 200),
    ("GET /main.js", 200),
    ("GET /healthz", 200),
    ("GET /metrics", 200),
    ("GET /api/status", 200),
    ("GET /api/picture?camera=0", 404),
    ("DELETE /api/hold", 200),
    ("GET /viewer/", 200),
    ("POST /rerun.sdk_comms.v1alpha1.MessageProxyService/ReadMessages", 415),
    ("GET /unknown", 404),
];
const TOKEN: &str = "a-long+secret/for&tests";

fn assert_routes(console: &Console, headers: &[&str], refusal: Option<u16>) {
    for (line, status) in ROUTES {
        assert_eq!(console.send(line, headers, "").status, refusal.unwrap_or(status), "{line} with {headers:?}");
    }
}

#[test]
fn other_origins_and_host_names_are_refused() {
    let console = Console::start("", &["run"]);
    assert_routes(&console, &[], None);
    assert_routes(&console, &[&format!("Origin: http://{}", console.address), "Sec-Fetch-Site: same-origin"], None);
    assert_routes(&console, &["Host: localhost:8000", "Origin: http://localhost:8000"], None);
    for headers in [
        &["Origin: https://other.example"][..],
        &["Origin: http://127.0.0.1:1"],
        &["Origin: null"],
        &["Host: other.example"],
        &["Host: other.example", "Origin: http://other.example"],
        &["Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: image"],
        &["Sec-Fetch-Site: same-site", "Sec-Fetch-Dest: iframe"],
    ] {
        assert_routes(&console, headers, Some(403));
    }
    let page = console.send("GET /", &["Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"], "");
    assert_eq!(page.status, 200);
    assert!(page.header("content-security-policy").unwrap().contains("frame-ancestors 'none'"));
    assert_eq!(page.header("cross-origin-resource-policy"), Some("same-origin"));
}

#[test]
fn a_token_covers_every_route_and_is_never_shown() {
    let console = Console::start(&format!("console.token = '{TOKEN}'"), &["run"]);
    let bearer = format!("Authorization: Bearer {TOKEN}");
    assert_routes(&console, &[], Some(401));
    assert_routes(&console, &["Authorization: Bearer another-long-secret"], Some(401));
    assert_routes(&console, &[&bearer, "Host: stage.example"], None);
    assert_routes(&console, &[&bearer, "Origin: https://other.example"], Some(403));

    let form = ["Content-Type: application/x-www-form-urlencoded"];
    let wrong = console.send("POST /login", &form, "token=wrong");
    assert_eq!((wrong.status, wrong.header("set-cookie")), (401, None));
    let login = console.send("POST /login", &form, "token=a-long%2Bsecret%2Ffor%26tests");
    let (cookie, rules) = login.header("set-cookie").unwrap().split_once(';').unwrap();
    assert!(rules.contains("HttpOnly"));
    assert_routes(&console, &[&format!("Cookie: other=1; {cookie}")], None);
    assert_routes(&console, &[&format!("Cookie: {cookie}x")], Some(401));

    for text in [console.text("log"), cookie.into(), console.send("GET /api/config", &[&bearer], "").text()] {
        assert!(!text.contains("secret"), "{text}");
    }
}

#[test]
fn an_address_beyond_loopback_gets_a_token_in_its_link() {
    let console = Console::start("", &["run", "--listen", "0.0.0.0:0"]);
    assert_routes(&console, &[], Some(401));
    let login = console.send(&format!("GET {}", console.link), &[], "");
    assert_eq!(login.header("location"), Some("/"));
    let cookie = login.header("set-cookie").unwrap().split(';').next().unwrap();
    assert_routes(&console, &[&format!("Cookie: {cookie}")], None);
}

#[test]
fn a_short_token_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("duetcap.toml"), "console.token = 'short'").unwrap();
    let message = fails(duetcap().current_dir(&folder).args(["run", "--no-open", "--listen", "127.0.0.1:0"]));
    assert!(message.contains("`token` needs 16"), "{message}");
}

#[test]
fn every_file_of_the_page_is_in_the_program() {
    let console = Console::start("", &["run"]);
    for entry in std::fs::read_dir(repository("src/console/page")).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if !name.ends_with(".html") && !name.ends_with(".d.ts") {
            assert_eq!(
                console.send(&format!("GET /{name}"), &[], "").body,
                std::fs::read(entry.path()).unwrap(),
                "{name}"
            );
        }
    }
}

#[test]
fn bad_requests_are_refused_with_their_cause() {
    let console = Console::start("", &["run"]);
    console.refuses("GET /api/picture?camera=first", Value::Null, 400, "camera");
    console.refuses("GET /api/avatar/texture?part=99", Value::Null, 404, "part 99");
    console.refuses("POST /api/calibration", Value::Null, 400, "two cameras");
    console.refuses("POST /api/recentre", Value::Null, 400, "not calibrated");
    for body in ["{", "[]", &"[".repeat(100_000)] {
        assert_eq!(console.send("PATCH /api/config", &[], body).status, 400);
    }
    assert_eq!(console.send("PATCH /api/config", &[], &" ".repeat((2 << 20) + 1)).status, 413);
    assert_eq!(console.send("GET /api/recording", &[], "").status, 405);
    assert_eq!(console.get("/healthz")["warnings"], 1);
}
