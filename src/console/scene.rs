//! What the page draws: each camera's picture, and the stage.

use std::collections::BTreeMap;

use anyhow::Result;
use axum::Json;
use axum::body::Bytes;
use axum::response::IntoResponse;
use nalgebra::Point2;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Desk;
use super::call::{Nothing, Refusal};
use crate::animate::world_from_rests;
use crate::camera::Camera;
use crate::capture::now;
use crate::output::jpeg;
use crate::view::View;

/// The longest side of a picture, in pixels.
const PICTURE_SIDE: u32 = 640;
const PICTURE_QUALITY: u8 = 75;
/// Seconds for which a picture is reused, so that many browsers cost no more than one.
const PICTURE_LIFE: f64 = 0.05;
/// Metres from a camera to the corners of the pyramid that stands for it.
const CAMERA_DEPTH: f64 = 0.35;

/// Each camera's last picture.
pub type Pictures = BTreeMap<usize, Picture>;

#[derive(Clone)]
pub struct Picture {
    made: f64,
    jpeg: Bytes,
    view: String,
}

#[derive(Deserialize)]
pub struct Which {
    camera: usize,
}

/// A camera's latest frame. Its keypoints come in a header, so that the two always match.
pub fn picture(desk: &Desk, Which { camera }: Which) -> Result<impl IntoResponse + use<>> {
    let preview = desk.engine.preview(camera).ok_or_else(|| Refusal::Missing(format!("picture of camera {camera}")))?;
    let mut pictures = desk.pictures.lock();
    if pictures.get(&camera).is_none_or(|picture| now() - picture.made >= PICTURE_LIFE) {
        let [width, height] = preview.frame.size;
        let jpeg = jpeg(&preview.frame, width.max(height).div_ceil(PICTURE_SIDE), PICTURE_QUALITY)?.into();
        pictures.insert(camera, Picture { made: now(), jpeg, view: describe_view(&preview.view).to_string() });
    }
    let Picture { jpeg, view, .. } = pictures[&camera].clone();
    Ok(([("content-type", "image/jpeg".into()), ("duetcap-view", view)], jpeg))
}

fn describe_view(view: &View) -> Value {
    let keypoints = view.sighting.as_ref().map(|sighting| {
        let entries = sighting
            .keypoints
            .iter()
            .map(|(joint, point)| (joint.name().into(), rounded([point.pixel.x, point.pixel.y, point.visibility], 2)));
        entries.collect::<Map<_, _>>()
    });
    json!({ "size": view.size, "keypoints": keypoints })
}

/// The avatar's pose, the dancer and the cameras.
pub fn describe(desk: &Desk, _: Nothing) -> Result<Json<Value>> {
    let (avatar, pose, mut moves) = (desk.engine.avatar(), desk.engine.pose(), Vec::new());
    world_from_rests(&avatar, &pose, &mut moves);
    let moves =
        moves.iter().map(|each| rounded(each.rotation.coords.iter().chain(&each.translation.vector).copied(), 4));
    let dancer = desk.engine.skeleton().map(|skeleton| {
        let joints =
            skeleton.joints.iter().map(|(joint, point)| (joint.name().into(), rounded(point.iter().copied(), 3)));
        joints.collect::<Map<_, _>>()
    });
    let cameras = desk.engine.calibration().map_or_else(Vec::new, |calibration| calibration.cameras);
    Ok(Json(json!({
        "avatar": desk.revision.lock().of(&avatar),
        "moves": moves.collect::<Value>(),
        "dancer": dancer,
        "cameras": cameras.iter().map(describe_camera).collect::<Value>(),
    })))
}

fn describe_camera(camera: &Camera) -> Value {
    let ([width, height], position) = (camera.lens.size.map(f64::from), camera.position());
    let corners = [[0.0, 0.0], [width, 0.0], [width, height], [0.0, height]]
        .map(|pixel| position + camera.ray(&Point2::from(pixel)).scale(CAMERA_DEPTH));
    json!({ "position": position, "corners": corners, "mirrored": camera.mirrored })
}

/// A list of numbers, with few enough digits to be sent thirty times a second.
fn rounded(numbers: impl IntoIterator<Item = impl Into<f64>>, decimals: i32) -> Value {
    let scale = 10_f64.powi(decimals);
    numbers.into_iter().map(|number| (number.into() * scale).round() / scale).collect()
}
