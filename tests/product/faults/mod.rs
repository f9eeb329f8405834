//! Nothing stops a show: each fault against the real program, with cameras on loopback.

mod cameras;
mod show;

use std::io::Read;

use cameras::Behaviour::{Corrupt, Dark, Frozen, Shows, Unplugged};
use cameras::Protocol;
use show::Show;

use crate::support::{duetcap, fails};

/// The second camera is absent at the start, and then each camera fails in turn.
fn cameras_come_and_go(protocol: Protocol) {
    let show = Show::start(protocol, [Shows(0), Unplugged], |_| {});
    for (camera, fault) in [(1, Unplugged), (0, Unplugged), (1, Frozen), (0, Corrupt)] {
        show.cameras[camera].set(fault);
        show.wait_for_status(&format!("one view while {fault:?}"), |status| status["tracking"] == "one_view");
        if fault != Corrupt {
            show.wait_for_warning(Some(camera), "stream");
        }
        show.assert_dancing();
        show.cameras[camera].set(Shows(camera));
        show.wait_for_both();
    }
    show.assert_unbroken();
}

#[test]
fn mjpeg_cameras_that_are_absent_unplugged_frozen_or_corrupt() {
    cameras_come_and_go(Protocol::Mjpeg);
}

#[test]
fn rtsp_cameras_that_are_absent_unplugged_frozen_or_corrupt() {
    cameras_come_and_go(Protocol::Rtsp);
}

#[test]
fn cameras_that_come_back_in_another_order() {
    let show = Show::running(|_| {});
    show.cameras.iter().for_each(|camera| camera.set(Unplugged));
    show.wait_for_status("the loss", |status| status["tracking"] == "lost");
    show.cameras[0].set(Shows(1));
    show.cameras[1].set(Shows(0));
    show.wait_for_status("the exchange", |status| status["calibration"]["unsaved"] == true);
    show.wait_for_both();
    show.assert_dancing();
    show.assert_unbroken();
}

#[test]
fn a_blackout_holds_the_pose_and_says_so() {
    let show = Show::running(|_| {});
    show.cameras.iter().for_each(|camera| camera.set(Dark));
    show.wait_for_warning(None, "no camera sees the dancer");
    show.next_frames();
    let held = show.next_frames();
    let is_still = |frame: &show::Sent| frame.hips.iter().zip(&held[0].hips).all(|(a, b)| (a - b).abs() < 0.01);
    assert!(held.iter().all(|frame| !frame.tracked && is_still(frame)), "{held:?}");
    (0..2).for_each(|camera| show.cameras[camera].set(Shows(camera)));
    show.wait_for_both();
    show.assert_unbroken();
}

#[test]
fn a_worker_that_panics_is_restarted_and_reported() {
    let show = Show::running(|command| _ = command.env("DUETCAP_PANIC_AFTER", "20"));
    (0..2).for_each(|camera| show.wait_for_warning(Some(camera), "was restarted"));
    show.wait_for_status("later frames", |status| {
        (0..2).all(|camera| status["cameras"][camera]["solved"].as_u64() > Some(25))
    });
    show.assert_dancing();
    assert_eq!(show.status()["cameras"][0]["restarts"], 1);
}

#[test]
fn a_frozen_viewer_and_browser_hold_nothing_up() {
    let show = Show::running(|_| {});
    let stream = "POST /rerun.sdk_comms.v1alpha1.MessageProxyService/ReadMessages";
    let mut viewer = show.request(stream, "Content-Type: application/grpc-web\r\nContent-Length: 0\r\n");
    let mut opening = [0; 12];
    viewer.read_exact(&mut opening).unwrap();
    assert!(opening.ends_with(b"200"));
    let _browser = show.request("GET /viewer/rerun.wasm", "");
    // The sockets' buffers fill within the first rounds.
    let megabytes = [(); 3].map(|()| {
        (0..3).for_each(|_| show.assert_dancing());
        let status = std::fs::read_to_string(format!("/proc/{}/status", show.id())).ok()?;
        Some(status.split("RssAnon:").nth(1)?.split_whitespace().next()?.parse::<u64>().ok()? >> 10)
    });
    assert!(megabytes[2] <= megabytes[1].map(|before| before + 20), "{megabytes:?}");
    assert_eq!(megabytes[2].is_some(), cfg!(target_os = "linux"));
    show.assert_unbroken();
}

#[test]
fn with_too_little_processor_time_quality_steps_down_and_later_up() {
    let show = Show::running(|command| _ = command.args(["--quality", "balanced"]));
    show.cameras[0].set_rate(400.0);
    show.wait_for_status("the step down", |status| status["cameras"][0]["quality"] == "fast");
    show.wait_for_warning(Some(0), "cannot keep up");
    // Had they queued, the frames dropped by now would be seconds old.
    let status = show.status();
    assert!(
        status["cameras"][0]["dropped"].as_u64() > Some(50) && status["latency"].as_f64().unwrap() < 0.5,
        "{status}"
    );
    show.cameras[0].set_rate(3.0);
    show.wait_for_status("the step up", |status| status["cameras"][0]["quality"] == "balanced");
    show.assert_unbroken();
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_closes_the_take_and_ends_the_decoders() {
    /// What an MCAP file ends with only once it is closed.
    const MAGIC: &[u8] = b"\x89MCAP0\r\n";
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let mut show = Show::running(|command| _ = command.args(["--record", "take.mcap"]));
        let threads = std::fs::read_dir(format!("/proc/{}/task", show.id())).unwrap().flatten();
        let decoders: String =
            threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("children"))).collect();
        assert_eq!(decoders.split_whitespace().count(), 2);
        show.cameras[1].set(Frozen);
        let poses = show.next_frames().len();
        assert!(show.end(signal).success(), "{}", show.log());
        assert!(decoders.split_whitespace().all(|id| !std::path::Path::new("/proc").join(id).exists()));
        assert!(std::fs::read(show.path("take.mcap")).unwrap().ends_with(MAGIC));
        assert!(duetcap::take::read(&show.path("take.mcap")).unwrap().skeletons.len() >= poses);
    }
}

#[test]
fn a_port_in_use_is_named_before_a_take_is_begun() {
    let (taken, folder) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
    let address = taken.local_addr().unwrap();
    let arguments = ["run", "--no-open", "--record", "take.mcap", "--listen", &address.to_string()];
    let message = fails(duetcap().current_dir(&folder).args(arguments));
    assert!(
        message.contains(&format!("port {} is in use", address.port())) && message.contains("--listen"),
        "{message}"
    );
    assert!(!folder.path().join("take.mcap").exists());
}
