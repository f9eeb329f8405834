//! What each part of the fusion is worth on the studio scenes. Prints the table in docs/accuracy.md.
//!
//! The pose model runs twice for each scene, with and without crops from the fused pose. Every
//! variant then fuses those same views, and `scripts/bench/score.py` (which needs numpy) scores it.

mod original;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use duetcap::body::{Dancer, Skeleton};
use duetcap::camera::Camera;
use duetcap::capture::{Feed, Source};
use duetcap::formats::{calibration, csv, file};
use duetcap::fuse::{self, Fuser, Settings, Terms};
use duetcap::pose::{self, Estimator, Models, Quality};
use duetcap::view::View;

const SCENES: [&str; 4] = ["ballet", "breakdance", "indian", "salsa"];
const FIGURES: [&str; 5] = ["error_mm", "gross_pct", "jitter_mm", "skate_mm_s", "lag_ms"];

struct Scene {
    folder: PathBuf,
    cameras: Vec<Camera>,
    dancer: Dancer,
}

impl Scene {
    fn open(folder: PathBuf) -> Result<Self> {
        let feeds = ["a", "b"].map(|name| calibration::Feed { name: name.into(), size: None });
        let cameras = calibration::read(&folder.join("cameras.toml"))?.calibration(&feeds)?.cameras;
        let facts: toml::Table = file::read_text(&folder.join("scene.toml"), 1)?.parse()?;
        Ok(Self { folder, cameras, dancer: Dancer { height: facts["height"].as_float(), lengths: None } })
    }

    /// Both cameras' views in order of time, with the engine's delay of one view in the crops.
    fn views(&self, models: &Models, fused_crops: bool) -> Result<Vec<View>> {
        let mut lanes = Vec::new();
        for name in ["a.mp4", "b.mp4"] {
            let mut feed = Feed::open(&Source::File(self.folder.join(name)).into())?;
            lanes.push((feed.read()?, feed, Estimator::new(models, Quality::Balanced)?));
        }
        let (mut fuser, mut views) = (Fuser::new(self.cameras.clone(), self.dancer, Settings::default()), Vec::new());
        loop {
            let due = |camera: usize| Some((self.cameras[camera].engine_time(lanes[camera].0.as_ref()?.time), camera));
            let Some((_, camera)) = (0..2).filter_map(due).min_by(|a, b| a.0.total_cmp(&b.0)) else { return Ok(views) };
            let (next, feed, estimator) = &mut lanes[camera];
            let frame = std::mem::replace(next, feed.read()?).context("a frame was due")?;
            views.iter().nth_back(1).inspect(|view| fuser.push(view));
            views.push(estimator.estimate(camera, &frame, fuser.crop(camera, frame.time).filter(|_| fused_crops))?);
        }
    }

    fn live(&self, views: &[View], settings: Settings) -> Vec<Option<Skeleton>> {
        let mut fuser = Fuser::new(self.cameras.clone(), self.dancer, settings);
        let row = |view: &View| {
            fuser.push(view);
            (view.camera == 0).then(|| fuser.predict(view.time))
        };
        views.iter().filter_map(row).collect()
    }

    fn score(&self, times: &[f64], skeletons: &[Option<Skeleton>]) -> Result<[f64; FIGURES.len()]> {
        let scratch = tempfile::tempdir()?;
        let joints = scratch.path().join("joints.csv");
        file::write(&joints, |out| Ok(csv::write(out, times, skeletons)?))?;
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/bench/score.py");
        let scored = Command::new("python3").arg(script).arg("motion").args([&self.folder, &joints]).output()?;
        ensure!(scored.status.success(), "score.py failed: {}", String::from_utf8_lossy(&scored.stderr));
        let figures: serde_json::Value = serde_json::from_slice(&scored.stdout)?;
        Ok(FIGURES.map(|name| figures[name].as_f64().map_or(f64::NAN, f64::abs)))
    }
}

fn main() -> Result<()> {
    pose::forbid_telemetry();
    let (models, all) = (Models::load(&pose::Settings::default())?, Settings::default());
    let mut table: Vec<(&str, [f64; FIGURES.len()])> = Vec::new();
    for name in SCENES {
        let scene = Scene::open(Path::new(env!("CARGO_MANIFEST_DIR")).join("studio").join(name))?;
        let (views, own_crops) = (scene.views(&models, true)?, scene.views(&models, false)?);
        let times: Vec<f64> = views.iter().filter(|view| view.camera == 0).map(|view| view.time).collect();
        let with = |terms: Terms| scene.live(&views, Settings { terms, ..all });
        let variants = [
            ("The whole method", with(all.terms)),
            ("Each camera chooses its own crops", scene.live(&own_crops, all)),
            ("Every landmark weighs the same", with(Terms { reliability: false, ..all.terms })),
            ("Without the model's own depths", with(Terms { model_depth: false, ..all.terms })),
            ("Without left and right correction", with(Terms { sides: false, ..all.terms })),
            ("Landmarks taken for joint centres", with(Terms { joint_centres: false, ..all.terms })),
            ("Without foot contacts", scene.live(&views, Settings { plant_feet: false, ..all })),
            ("With `--smooth`", fuse::smooth(&scene.cameras, scene.dancer, &all, &views, &times)),
            ("The original: scalar weights, one multiplier", original::fuse(&scene.cameras, scene.dancer, &views)),
        ];
        table.resize(variants.len(), ("", [0.0; FIGURES.len()]));
        for ((label, sums), (variant, skeletons)) in table.iter_mut().zip(variants) {
            *label = variant;
            sums.iter_mut().zip(scene.score(&times, &skeletons)?).for_each(|(sum, figure)| *sum += figure);
        }
    }
    println!("| Variant | error mm | gross % | jitter mm | skate mm/s | lag ms |\n|---|---|---|---|---|---|");
    for (label, sums) in table {
        println!("| {label} | {} |", sums.map(|sum| format!("{:.1}", sum / SCENES.len() as f64)).join(" | "));
    }
    Ok(())
}
