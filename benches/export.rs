//! Exporting a one-hour take, and what each live output costs a frame.

use std::net::UdpSocket;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use duetcap::animate::Retargeter;
use duetcap::body::{Dancer, Skeleton, Tracking};
use duetcap::calibrate::synthetic::{self, Dance};
use duetcap::formats::character;
use duetcap::frame::{Colour, Frame, Layout};
use duetcap::motion::Pose;
use duetcap::output::{Vmc, jpeg};
use duetcap::take::{Options, Recorder};

const RATE: u32 = 30;

fn skeleton(time: f64) -> Skeleton {
    Skeleton { time, joints: Dance::default().joints(time), planted: [false; 2], tracking: Tracking::Full }
}

/// An hour of two cameras' keypoints and the fused motion.
fn record_an_hour(path: &Path) {
    let (dance, cameras) = (Dance::default(), synthetic::cameras());
    let recorder = Recorder::create(path, 0.0, Options::default()).unwrap();
    recorder.calibration(0.0, &cameras, Dancer { height: Some(dance.height), lengths: Some(dance.lengths()) });
    for frame in 0..3600 * RATE {
        let time = f64::from(frame) / f64::from(RATE);
        for (camera, time) in [time, time + 0.01].into_iter().enumerate() {
            recorder.view(&synthetic::view(&dance, &cameras, camera, time));
            recorder.skeleton(&skeleton(time));
        }
    }
    recorder.finish().unwrap();
}

fn one_hour(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let take = folder.path().join("hour.mcap");
    let mut group = criterion.benchmark_group("export an hour");
    group.sample_size(10).sampling_mode(SamplingMode::Flat).warm_up_time(Duration::from_millis(1));
    for extension in ["csv", "trc", "bvh", "glb", "vrma", "vmd", "rrd"] {
        group.bench_function(extension, |bencher| {
            if !take.exists() {
                record_an_hour(&take);
            }
            let mut export = Command::new(env!("CARGO_BIN_EXE_duetcap"));
            export.arg("export").arg(&take).arg("-o").arg(take.with_extension(extension));
            bencher.iter(|| assert!(export.output().unwrap().status.success()));
        });
    }
}

fn one_frame(criterion: &mut Criterion) {
    let (avatar, skeleton, mut pose) = (Arc::new(character::load(None).unwrap()), skeleton(1.0), Pose::default());
    Retargeter::new(&avatar).unwrap().pose(&skeleton, &mut pose);
    let receiver = UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut vmc = Vmc::new(&[receiver.local_addr().unwrap().to_string().parse().unwrap()], avatar).unwrap();
    criterion.bench_function("send a VMC frame", |bencher| bencher.iter(|| vmc.send(&skeleton, &pose)));

    let size = [1280, 720];
    let bytes = (0..Layout::I420.bytes(size)).map(|at| (at % 1280 / 8 + at / 1280 % 7) as u8).collect();
    let frame = Frame { time: 0.0, size, layout: Layout::I420, colour: Colour::Bt709, bytes };
    for (name, step) in [("encode a 720p frame for a take", 1), ("encode a 720p frame for the viewer", 2)] {
        criterion.bench_function(name, |bencher| bencher.iter(|| jpeg(&frame, step, 80).unwrap()));
    }
}

criterion_group!(benches, one_frame, one_hour);
criterion_main!(benches);
