use std::path::Path;

use super::*;
use crate::capture::{Feed, Source};

/// An estimator whose landmark model is whole and all floats.
fn exact(models: &Models, quality: Quality, model: Model) -> Estimator {
    let onnx = translate::translate(&models.assets.read(model).unwrap(), &landmarks::OUTPUTS, false).unwrap();
    let models = Models { translated: Arc::default(), ..models.clone() };
    *models.translated[model as usize].lock() = Some(Graph { onnx, lean: false });
    Estimator::new(&models, quality).unwrap()
}

#[test]
fn strips_and_bytes_move_the_landmarks_by_a_fraction_of_a_heat_cell() {
    let models = Models::load(&Settings::default()).unwrap();
    for (quality, model) in [(Quality::Fast, Model::Lite), (Quality::Balanced, Model::Full)] {
        let video = Path::new(env!("CARGO_MANIFEST_DIR")).join("studio/salsa/a.mp4");
        let mut feed = Feed::open(&Source::File(video).into()).unwrap();
        let (mut exact, mut lean) = (exact(&models, quality, model), Estimator::new(&models, quality).unwrap());
        let mut gaps = Vec::new();
        for _ in 0..60 {
            let frame = feed.read().unwrap().unwrap();
            let expected = exact.estimate(0, &frame, None).unwrap().sighting.unwrap();
            let found = lean.estimate(0, &frame, Some(expected.crop)).unwrap().sighting.unwrap();
            let cell = expected.crop.up.norm() / 32.0;
            let pairs = expected.keypoints.0.iter().zip(&found.keypoints.0);
            gaps.extend(pairs.map(|(expected, found)| (expected.pixel - found.pixel).norm() / cell));
        }
        gaps.sort_by(f32::total_cmp);
        let (median, high) = (gaps[gaps.len() / 2], gaps[gaps.len() * 9 / 10]);
        assert!(median > 0.0 && median < 0.2 && high < 0.6, "{quality:?}: {median} and {high} cells");
    }
}
