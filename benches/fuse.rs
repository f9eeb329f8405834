//! What fusing one frame of two cameras costs.

use criterion::Criterion;
use duetcap::body::Dancer;
use duetcap::calibrate::synthetic::{self, Dance, Noise};
use duetcap::fuse::{Fuser, Settings, smooth};

fn main() {
    let cameras = synthetic::cameras();
    let mut views = synthetic::views(&Dance::default(), &cameras, 60.0);
    Noise::default().add_to(&mut views);
    let times: Vec<f64> = views.iter().step_by(2).map(|view| view.time).collect();
    let fuser = || Fuser::new(cameras.clone(), Dancer::default(), Settings::default());

    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    criterion.bench_function("fuse one frame: two views in, one skeleton out", |bencher| {
        let (mut frames, mut running) = (views.chunks(2).cycle(), fuser());
        bencher.iter(|| {
            let frame = frames.next()?;
            if frame[0].time == 0.0 {
                running = fuser();
            }
            frame.iter().for_each(|view| running.push(view));
            running.predict(frame[0].time)
        });
    });
    criterion.bench_function("smooth one minute", |bencher| {
        bencher.iter(|| smooth(&cameras, Dancer::default(), &Settings::default(), &views, &times));
    });
    criterion.final_summary();
}
