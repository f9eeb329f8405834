//! Everything that the viewer shows besides the avatar and its stage: cameras, skeletons, pictures and plots.

use std::iter::repeat_n;

use anyhow::Result;
use rerun::log::Chunk;
use rerun::{
    Color, EncodedImage, LineStrip2D, LineStrip3D, LineStrips2D, LineStrips3D, MediaType, Pinhole, Points3D,
    Quaternion, Radius, Rgba32, Scalars, SeriesLines, Transform3D, ViewCoordinates,
};

use super::stage::{DOLLY, Eye};
use super::store::{fixed, series};
use crate::body::{Joint, PerJoint, Skeleton};
use crate::camera::Camera;
use crate::view::View;

pub const WORLD: &str = "world";
pub const AVATAR: &str = "world/avatar";
pub const SKELETON: &str = "world/skeleton";
pub const CAMERAS: &str = "world/cameras";
/// Each plot's entity, its title, and the top of its axis: well above what a sound show reaches.
pub const PLOTS: [(&str, &str, f64); 3] = [
    ("health/rate", "Frames per second", 70.0),
    ("health/latency", "Latency, ms", 120.0),
    ("health/fit", "Fit, pixels", 24.0),
];

const LEFT: Color = Color(Rgba32::from_rgb(70, 200, 255));
const RIGHT: Color = Color(Rgba32::from_rgb(255, 150, 60));
const MIDDLE: Color = Color(Rgba32::from_rgb(235, 235, 240));
const CAMERA_COLOURS: [Color; 3] = [
    Color(Rgba32::from_rgb(120, 220, 150)),
    Color(Rgba32::from_rgb(215, 140, 255)),
    Color(Rgba32::from_rgb(250, 220, 100)),
];

/// A stick figure, as the lines that a pen would draw.
const STROKES: [(&[Joint], Color); 6] = {
    use Joint::*;
    [
        (&[Pelvis, Neck, Head], MIDDLE),
        (&[LeftEar, Nose, RightEar, LeftEar], MIDDLE),
        (&[Neck, LeftShoulder, LeftElbow, LeftWrist, LeftIndex, LeftPinky, LeftWrist], LEFT),
        (&[Pelvis, LeftHip, LeftKnee, LeftAnkle, LeftHeel, LeftToe, LeftAnkle], LEFT),
        (&[Neck, RightShoulder, RightElbow, RightWrist, RightIndex, RightPinky, RightWrist], RIGHT),
        (&[Pelvis, RightHip, RightKnee, RightAnkle, RightHeel, RightToe, RightAnkle], RIGHT),
    ]
};

/// The longest side of a picture: enough for a third of a screen.
const PICTURE_SIDE: u32 = 640;
/// About 15 kB a picture, with no blocks to be seen at that size.
pub const PICTURE_QUALITY: u8 = 75;

/// How tracking is going.
#[derive(Clone, Debug, Default)]
pub struct Health {
    /// Solved frames per second.
    pub rate: f64,
    /// Seconds from capture to output.
    pub latency: f64,
    /// For each camera that sees the dancer, how far its keypoints lie from the skeleton, in pixels.
    pub fit: Vec<Option<f64>>,
}

/// The stride through a frame's pixels that gives a picture for the viewer.
pub fn picture_step(size: [u32; 2]) -> u32 {
    size[0].max(size[1]).div_ceil(PICTURE_SIDE)
}

/// A view's keypoints in a picture of every `step`-th pixel, where pixels' corners are at integers.
pub fn picture_points(view: &View, step: u32) -> Option<PerJoint<[f32; 2]>> {
    let keypoints = &view.sighting.as_ref()?.keypoints;
    Some(PerJoint::from_fn(|joint| keypoints[joint].pixel.map(|value| value / step as f32 + 0.5).into()))
}

pub fn picture_entity(camera: usize) -> String {
    format!("pictures/{}", camera + 1)
}

/// The axes, and the colours and widths of what comes later.
pub fn styles(cameras: impl IntoIterator<Item = usize>) -> Result<Vec<Chunk>> {
    let colours = STROKES.map(|(_, colour)| colour);
    let mut chunks = vec![
        fixed(WORLD, &ViewCoordinates::RIGHT_HAND_Z_UP())?,
        fixed(SKELETON, &LineStrips3D::update_fields().with_colors(colours).with_radii([Radius::new_ui_points(1.5)]))?,
    ];
    for ((entity, ..), colours) in PLOTS.iter().zip([&[LEFT][..], &[RIGHT], &CAMERA_COLOURS]) {
        chunks.push(fixed(entity, &SeriesLines::new().with_colors(colours.iter().copied()).with_widths([1.5]))?);
    }
    for camera in cameras {
        let style = LineStrips2D::update_fields().with_colors(colours).with_radii([Radius::new_ui_points(1.0)]);
        chunks.push(fixed(&format!("{}/keypoints", picture_entity(camera)), &style)?);
    }
    Ok(chunks)
}

/// Each camera's frustum.
pub fn cameras(cameras: &[Camera]) -> Result<Vec<Chunk>> {
    let mut chunks = Vec::new();
    for (index, camera) in cameras.iter().enumerate() {
        let entity = format!("{CAMERAS}/{}", index + 1);
        let world_from_camera = camera.camera_from_world.inverse().cast::<f32>();
        let translation: [f32; 3] = world_from_camera.translation.vector.into();
        let rotation = Quaternion::from_xyzw(world_from_camera.rotation.coords.into());
        chunks.push(fixed(&entity, &Transform3D::from_translation_rotation(translation, rotation))?);
        let [focal, centre]: [[f32; 2]; 2] = [camera.lens.focal, camera.lens.centre.coords].map(|v| v.cast().into());
        let pinhole = Pinhole::from_focal_length_and_resolution(focal, camera.lens.size.map(|side| side as f32))
            .with_principal_point(centre)
            .with_image_plane_distance(0.6)
            .with_color(CAMERA_COLOURS[index % CAMERA_COLOURS.len()]);
        chunks.push(fixed(&entity, &pinhole)?);
    }
    Ok(chunks)
}

/// A line of text over the avatar that this eye looks at.
pub fn notice(text: &str, eye: Eye) -> Result<Chunk> {
    let places = (!text.is_empty()).then_some([0.0, 0.0, 2.2 * eye.target.z]);
    fixed(
        &format!("{DOLLY}/notice"),
        &Points3D::new(places).with_labels([text]).with_radii([0.0]).with_colors([MIDDLE]),
    )
}

/// The strokes of each figure in turn, and how many each has.
fn strokes<'a, P: Copy + 'a>(
    figures: impl Iterator<Item = Option<PerJoint<P>>> + Clone + 'a,
) -> (impl Iterator<Item = Vec<P>>, Vec<usize>) {
    let counts = figures.clone().map(|figure| figure.map_or(0, |_| STROKES.len())).collect();
    let lines = |figure: PerJoint<P>| STROKES.map(|(joints, _)| joints.iter().map(|&joint| figure[joint]).collect());
    (figures.flatten().flat_map(lines), counts)
}

/// The fused skeleton at each time.
pub fn skeletons(times: &[f64], skeletons: &[Option<Skeleton>]) -> Result<Chunk> {
    let narrow = |skeleton: &Skeleton| PerJoint(skeleton.joints.0.map(|joint| <[f32; 3]>::from(joint.cast())));
    let (lines, counts) = strokes(skeletons.iter().map(|skeleton| skeleton.as_ref().map(narrow)));
    let strips = LineStrips3D::update_fields().with_strips(lines.map(LineStrip3D::from_iter));
    series(SKELETON, times, strips.columns(counts)?)
}

/// One camera's keypoints at each time.
pub fn keypoints(camera: usize, times: &[f64], points: &[Option<PerJoint<[f32; 2]>>]) -> Result<Chunk> {
    let (lines, counts) = strokes(points.iter().copied());
    let strips = LineStrips2D::update_fields().with_strips(lines.map(LineStrip2D::from_iter));
    series(&format!("{}/keypoints", picture_entity(camera)), times, strips.columns(counts)?)
}

/// One camera's JPEG picture at each time.
pub fn pictures(camera: usize, times: &[f64], jpegs: Vec<Vec<u8>>) -> Result<Chunk> {
    let kinds = repeat_n(MediaType::jpeg(), jpegs.len());
    let images = EncodedImage::update_fields().with_many_blob(jpegs).with_many_media_type(kinds);
    series(&picture_entity(camera), times, images.columns_of_unit_batches()?)
}

/// The plots' points at each time.
pub fn health(samples: &[(f64, Health)]) -> Result<Vec<Chunk>> {
    let times: Vec<f64> = samples.iter().map(|(time, _)| *time).collect();
    let plot = |(entity, ..): (&str, &str, f64), figures: fn(&Health) -> Vec<f64>| {
        let rows: Vec<_> = samples.iter().map(|(_, health)| figures(health)).collect();
        series(entity, &times, Scalars::new(rows.concat()).columns(rows.iter().map(Vec::len))?)
    };
    let [rate, latency, fit] = PLOTS;
    Ok(vec![
        plot(rate, |health| vec![health.rate])?,
        plot(latency, |health| vec![health.latency * 1e3])?,
        plot(fit, |health| health.fit.iter().map(|fit| fit.unwrap_or(f64::NAN)).collect())?,
    ])
}
