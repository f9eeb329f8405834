use std::collections::BTreeMap;
use std::io::BufReader;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nalgebra::Vector3;
use rerun::external::re_log_encoding::DecoderApp;
use rerun::log::{Chunk, LogMsg};

use super::*;
use crate::animate::mmd;
use crate::avatar::{Avatar, Binding, Mesh};
use crate::body::{Skeleton, Tracking};
use crate::calibrate::synthetic::{self, Dance};
use crate::frame::{Colour, Frame, Layout};
use crate::motion::{Motion, Pose};
use crate::output::{Files, Tracked};

/// A humanoid with this many triangles, spread over its bones.
fn avatar(triangles: u32) -> Avatar {
    let mut avatar = mmd::rig();
    let bone = |vertex: u32| vertex as usize / 3 % avatar.bones.len();
    let positions = (0..3 * triangles)
        .map(|vertex| avatar.bones[bone(vertex)].position() + Vector3::ith(vertex as usize % 3, 0.05));
    let triangles = (0..triangles).map(|triangle| [0, 1, 2].map(|corner| 3 * triangle + corner)).collect();
    let mesh = Mesh { positions: positions.collect(), triangles, ..Mesh::default() };
    avatar.skin = (0..mesh.positions.len() as u32).map(|vertex| Binding::rigid(bone(vertex) as u16)).collect();
    avatar.mesh = mesh;
    avatar.complete().unwrap();
    avatar
}

fn skeleton(time: f64) -> Skeleton {
    Skeleton { time, joints: Dance::default().joints(time), planted: [false; 2], tracking: Tracking::Full }
}

fn frame() -> Frame {
    let size = [1280, 720];
    Frame { time: 0.0, size, layout: Layout::I420, colour: Colour::Bt601, bytes: vec![128; Layout::I420.bytes(size)] }
}

/// The number of timed rows of each entity in a file.
fn rows(path: &std::path::Path) -> BTreeMap<String, usize> {
    let mut rows = BTreeMap::new();
    for message in DecoderApp::decode_lazy(BufReader::new(std::fs::File::open(path).unwrap())) {
        if let LogMsg::ArrowMsg(_, message) = message.unwrap() {
            let chunk = Chunk::from_arrow_msg(&message).unwrap();
            *rows.entry(chunk.entity_path().to_string()).or_default() +=
                if chunk.is_static() { 0 } else { chunk.num_rows() };
        }
    }
    rows
}

#[test]
fn a_late_watcher_gets_the_whole_scene_while_another_is_frozen() {
    let (viewer, avatar, cameras) = (Viewer::new(), Arc::new(avatar(100)), synthetic::cameras());
    let (mut frozen, pose) = (viewer.watch(), Pose::rest(avatar.bones.len()));
    viewer.set_avatar(avatar);
    viewer.set_cameras(&cameras);
    let (mut time, deadline) = (0.0, Instant::now() + Duration::from_secs(20));
    let mut dance = || {
        assert!(Instant::now() < deadline);
        time += 0.1;
        viewer.picture(time, &frame(), &synthetic::view(&Dance::default(), &cameras, 1, time));
        viewer.pose(&skeleton(time), &pose);
        viewer.health(time, Health::default());
        std::thread::sleep(Duration::from_millis(5));
    };
    while frozen.capacity() > 0 {
        dance();
    }
    let mut late = viewer.watch();
    let mut wanted = vec!["triangle_indices", "vertex_positions", "Pinhole", "image/jpeg", "/viewport", "Scalars"];
    while !wanted.is_empty() {
        dance();
        while let Ok(parcel) = late.try_recv() {
            wanted.retain(|word| !String::from_utf8_lossy(&parcel).contains(word));
        }
    }
    assert_eq!(std::iter::from_fn(|| frozen.try_recv().ok()).count(), frozen.max_capacity());
}

#[test]
fn a_file_holds_every_frame_of_everything() {
    let (folder, cameras) = (tempfile::tempdir().unwrap(), synthetic::cameras());
    let path = folder.path().join("dance.rrd");
    let files = Files::create(std::slice::from_ref(&path), &[]).unwrap();
    let times: Vec<f64> = (0..40).map(|row| f64::from(row) / 30.0).collect();
    for &time in &times {
        files.picture(time, &frame(), &synthetic::view(&Dance::default(), &cameras, 1, time));
        files.health(time, Health { fit: vec![Some(1.0), None], ..Health::default() });
    }
    let skeletons = times.iter().map(|&time| (time > 0.1).then(|| skeleton(time))).collect();
    files.write_tracked(&Tracked { times, skeletons, cameras }, Some(&avatar(100))).unwrap();
    let rows = rows(&path);
    for entity in ["/world/avatar/0", "/world/skeleton", "/pictures/2", "/pictures/2/keypoints", "/health/fit"] {
        assert_eq!(rows[entity], 40, "{entity}");
    }
    assert!(rows.contains_key("/world/cameras/2"));
}

#[test]
fn a_long_motion_on_a_large_avatar_stays_small_as_rigid_pieces() {
    let (folder, avatar) = (tempfile::tempdir().unwrap(), avatar(10_000));
    let path = folder.path().join("dance.rrd");
    let motion = Motion { rate: 30.0, poses: vec![Pose::rest(avatar.bones.len()); 3000] };
    Files::create(std::slice::from_ref(&path), &[]).unwrap().write_motion(&avatar, &motion).unwrap();
    assert_eq!(rows(&path)["/world/avatar/0"], 3000);
    assert!(path.metadata().unwrap().len() < 5 << 20);
}
