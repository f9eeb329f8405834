//! Finds a person in a whole frame.

use anyhow::Result;
use nalgebra::{Point2, Vector2};

use super::landmarks::crop_around;
use super::network::{Network, sigmoid};
use super::sample::Grid;
use super::strip::Strip;
use super::translate::Output;
use crate::frame::Frame;
use crate::view::Crop;

const SIDE: usize = 224;
pub const OUTPUTS: [Output; 2] = [Output { index: 0, channels: None }, Output { index: 1, channels: None }];

/// Cells along a side, and anchors in a cell, for each layer of anchors.
const LAYERS: [(usize, usize); 3] = [(28, 2), (14, 2), (7, 6)];

/// Below this belief, a detection is not worth a run of the landmark model, which has the last word.
const LEAST_SCORE: f32 = 0.3;

/// The number of ways in which a frame can be shown to the detector.
pub const WINDOWS: usize = 7;

/// The whole frame at each quarter turn, for a camera on its side; then three squares along the
/// frame, for a small dancer.
fn window(index: usize, size: [u32; 2]) -> Crop {
    let half = Vector2::from(size).cast::<f32>() / 2.0;
    let centre = Point2::from(half.add_scalar(-0.5));
    match [[0.0, -1.0], [1.0, 0.0], [-1.0, 0.0], [0.0, 1.0]].get(index) {
        Some(&up) => Crop { centre, up: Vector2::from(up) * half.max() },
        None => Crop {
            centre: centre + half.add_scalar(-half.min()) * [0.0, -1.0, 1.0][index - 4],
            up: Vector2::new(0.0, -half.min()),
        },
    }
}

/// The crop for the most prominent person in one of the [`WINDOWS`].
pub fn detect(network: &mut Network, frame: &Frame, window_index: usize) -> Result<Option<Crop>> {
    let grid = Grid::new(&window(window_index, frame.size), SIDE, false);
    grid.sample(frame, 0..SIDE, -1.0, &mut network.image);
    let outputs = network.run(SIDE, &Strip::WHOLE)?;
    let (boxes, logits) = (outputs[0].try_extract_tensor::<f32>()?.1, outputs[1].try_extract_tensor::<f32>()?.1);
    let anchors = LAYERS.into_iter().flat_map(|(cells, each)| {
        (0..cells * cells * each).map(move |index| {
            let cell = index / each;
            Vector2::new((cell % cells) as f32 + 0.5, (cell / cells) as f32 + 0.5) * (SIDE / cells) as f32
        })
    });
    let people = anchors.zip(boxes.as_chunks::<12>().0).zip(logits).filter_map(|((anchor, numbers), &logit)| {
        let point = |index: usize| grid.pixel(anchor + Vector2::new(numbers[index], numbers[index + 1]));
        let score = sigmoid(logit);
        (score > LEAST_SCORE).then(|| (score, crop_around(point(4), point(6))))
    });
    // The dancer is nearer than a bystander, so size counts as well as belief.
    let prominence = |(score, crop): &(f32, Crop)| score * crop.up.norm();
    Ok(people.max_by(|a, b| prominence(a).total_cmp(&prominence(b))).map(|(_, crop)| crop))
}
