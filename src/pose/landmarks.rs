//! Runs the landmark model on one crop and decodes its outputs.

use anyhow::Result;
use nalgebra::{Point2, Vector2, Vector4};

use super::network::{Network, sigmoid};
use super::sample::Grid;
use super::strip::Strip;
use super::translate::Output;
use crate::body::{Joint, PerJoint};
use crate::frame::Frame;
use crate::view::{Crop, Keypoint, Sighting};

pub const SIDE: usize = 256;
const HEAT_SIDE: usize = 64;
const HEAT_CELL: usize = SIDE / HEAT_SIDE;

/// The model's index for each joint from [`Joint::Nose`] on; those before it are midpoints.
const LANDMARKS: [usize; 23] =
    [0, 7, 11, 13, 15, 19, 17, 23, 25, 27, 29, 31, 8, 12, 14, 16, 20, 18, 24, 26, 28, 30, 32];
const MIDPOINTS: [(Joint, Joint); 3] =
    [(Joint::Pelvis, Joint::LeftHip), (Joint::Neck, Joint::LeftShoulder), (Joint::Head, Joint::LeftEar)];

/// The two extra points with which the model frames the body.
const FRAMING: [usize; 2] = [33, 34];

/// Points, presence, heat maps and metric points. The segmentation mask is left out.
pub const OUTPUTS: [Output; 4] = [
    Output { index: 0, channels: None },
    Output { index: 1, channels: None },
    Output { index: 3, channels: Some(&LANDMARKS) },
    Output { index: 4, channels: None },
];

/// The crop that the model was trained on, from the hips and a point on the circle around the body.
pub fn crop_around(hips: Point2<f32>, above: Point2<f32>) -> Crop {
    Crop { centre: hips, up: (above - hips) * 1.25 }
}

/// What the model makes of a strip of a crop, and the crop that it would like next. With `flip` it is
/// shown the mirror image, and its answer is turned back.
pub fn locate(network: &mut Network, frame: &Frame, crop: Crop, strip: &Strip, flip: bool) -> Result<(Sighting, Crop)> {
    let (grid, columns) = (Grid::new(&crop, SIDE, flip), strip.columns());
    grid.sample(frame, columns.clone(), 0.0, &mut network.image);
    let outputs = network.run(SIDE, strip)?;
    let output = |index: usize| outputs[index].try_extract_tensor::<f32>().map(|(_, values)| values);
    let (points, metric) = (output(0)?.as_chunks::<5>().0, output(3)?.as_chunks::<3>().0);
    let heat_maps = output(2)?.chunks_exact(HEAT_SIDE * columns.len() / HEAT_CELL);
    let corner = Vector2::new(columns.start as f32, 0.0);

    let mut keypoints = PerJoint::<Keypoint>::default();
    for ((&joint, landmark), heat) in Joint::ALL[MIDPOINTS.len()..].iter().zip(LANDMARKS).zip(heat_maps) {
        let ([x, y, _, visible, present], [right, down, away]) = (points[landmark], metric[landmark]);
        let (point, peak, spread) = refine(Vector2::new(x, y) - corner, heat);
        keypoints[if flip { joint.mirror() } else { joint }] = Keypoint {
            pixel: grid.pixel(corner + point),
            local: (grid.steps * Vector2::new(right, down) / grid.scale()).push(away),
            visibility: sigmoid(visible.min(present)),
            peak,
            spread: spread * grid.scale(),
        };
    }
    fill_midpoints(&mut keypoints);
    let [hips, above] = FRAMING.map(|landmark| grid.pixel(Vector2::new(points[landmark][0], points[landmark][1])));
    Ok((Sighting { score: output(1)?[0], crop, keypoints }, crop_around(hips, above)))
}

/// Averages two sightings in one crop. Where they disagree about which limb a point is on, the
/// mean would be on neither, so the surer one stands.
pub fn merge(sighting: &mut Sighting, other: &Sighting) {
    /// The distance, as a share of the crop's half width, from which two points disagree.
    const APART: f32 = 0.12;
    for (point, other) in sighting.keypoints.0.iter_mut().zip(&other.keypoints.0) {
        let gap = (point.pixel - other.pixel).norm();
        let spread = ((point.spread + other.spread) / 2.0).hypot(gap / 4.0);
        let peak = (point.peak + other.peak) / 2.0;
        let surer = if other.peak > point.peak { *other } else { *point };
        let merged = if gap < APART * sighting.crop.up.norm() { point.midway(other) } else { surer };
        *point = Keypoint { spread, peak, ..merged };
    }
    fill_midpoints(&mut sighting.keypoints);
}

fn fill_midpoints(keypoints: &mut PerJoint<Keypoint>) {
    for (middle, left) in MIDPOINTS {
        keypoints[middle] = keypoints[left].midway(&keypoints[left.mirror()]);
    }
}

/// Moves a regressed point to the hottest place near it on its heat map. Returns the point, the
/// peak and the spread, in the input's pixels.
///
/// Cells count by the third power of their heat: the map's skirts lean towards other limbs, so
/// its summit is nearer to the joint than its centre of mass is.
fn refine(point: Vector2<f32>, heat: &[f32]) -> (Vector2<f32>, f32, f32) {
    const CELL: f32 = HEAT_CELL as f32;
    /// The standard deviation, in pixels, of the trust in cells about the regressed point.
    const NEAR: f32 = 20.0;
    const REACH: i32 = 12;
    /// Cells with a lower logit would add nothing.
    const COLD: f32 = -3.0;
    let width = heat.len() / HEAT_SIDE;
    let around = |coordinate: f32, length: usize| {
        let cell = (coordinate / CELL).round() as i32;
        cell.saturating_sub(REACH).max(0)..=cell.saturating_add(REACH).min(length as i32 - 1)
    };
    // Weighted sums of x, y, x² + y² and 1, by the second and by the third power of the heat.
    let (mut broad, mut sharp, mut peak) = (Vector4::zeros(), Vector4::zeros(), 0.0_f32);
    for row in around(point.y, HEAT_SIDE) {
        for column in around(point.x, width) {
            let logit = heat[row as usize * width + column as usize];
            if logit > COLD {
                let (value, offset) = (sigmoid(logit), Vector2::new(column as f32, row as f32) * CELL - point);
                let nearness = (-0.5 * offset.norm_squared() / (NEAR * NEAR)).exp();
                let moments = Vector4::new(offset.x, offset.y, offset.norm_squared(), 1.0) * nearness * value.powi(2);
                broad += moments;
                sharp += moments * value;
                peak = peak.max(value);
            }
        }
    }
    if peak == 0.0 {
        return (point, 0.0, NEAR);
    }
    let broad = broad / broad.w;
    (point + sharp.xy() / sharp.w, peak, ((broad.z - broad.xy().norm_squared()).max(0.0) / 2.0).sqrt())
}
