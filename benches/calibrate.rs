//! How long a calibration takes, and what watching a show costs.

use criterion::{Criterion, Throughput};
use duetcap::calibrate::synthetic::{self, Dance, Noise};
use duetcap::calibrate::{Calibration, Collector, Monitor, Request, solve};
use duetcap::view::View;

fn take(seconds: u32) -> Vec<View> {
    let mut views = synthetic::views(&Dance::default(), &synthetic::cameras(), seconds.into());
    Noise::default().add_to(&mut views);
    views
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("calibrate");
    let request = Request { names: vec!["a".to_owned(), "b".to_owned()], ..Request::default() };
    for seconds in [20, 600] {
        let views = take(seconds);
        group.bench_function(format!("collect and solve {seconds} s"), |bencher| {
            bencher.iter(|| {
                let mut collector = Collector::new(2);
                views.iter().for_each(|view| collector.push(view));
                solve(&collector.views(), &request).expect("the take calibrates")
            });
        });
    }
    let views = take(20);
    let calibration = Calibration { cameras: synthetic::cameras(), levelled: true, ..Calibration::default() };
    group.throughput(Throughput::Elements(views.len() as u64)).bench_function("watch 20 s", |bencher| {
        bencher.iter(|| {
            let mut monitor = Monitor::new(&calibration);
            views.iter().filter_map(|view| monitor.push(view)).count()
        });
    });
    group.finish();
    criterion.final_summary();
}
