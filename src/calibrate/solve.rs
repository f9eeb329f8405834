//! The whole calibration: from every camera's views to cameras in a level world, or a refusal.

use nalgebra::{Point3, UnitQuaternion};

use super::floor::Floor;
use super::link::{self, Side};
use super::placed::{Placed, place};
use super::track::Track;
use super::{Calibration, Refusal, Request, Solution, coverage, judge};
use crate::body::Dancer;
use crate::camera::Camera;
use crate::view::View;

/// Calibrates the cameras from their raw views of one dancer, in any order.
pub fn solve(views: &[View], request: &Request) -> Result<Solution, Refusal> {
    let tracks = coverage::tracks(views, &request.names)?;
    let height = request.dancer.height.unwrap_or(Dancer::ASSUMED_HEIGHT);
    let given_lens = |camera: usize| request.lenses.as_ref().and_then(|lenses| lenses.get(camera).copied());
    let mut others: Vec<Placed> = Vec::new();
    for camera in 1..tracks.len() {
        let first_lens = others.first().map(|placed| placed.link.lenses()[0]).or(given_lens(0));
        let sides =
            [Side { track: &tracks[0], lens: first_lens }, Side { track: &tracks[camera], lens: given_lens(camera) }];
        let search = Track::new(views, camera, true).and_then(|flipped| link::search(sides, &flipped, request.live));
        others.push(place(search, [&request.names[0], &request.names[camera]], height)?);
    }

    let figure = &others[0].figure;
    let first_from_others = others.iter().map(|placed| placed.first_from_camera().rotation);
    let rotations: Vec<_> = [UnitQuaternion::identity()].into_iter().chain(first_from_others).collect();
    let floor = Floor::fit(figure, &rotations).ok_or(Refusal::NoFloor)?;
    let first = Camera {
        name: request.names[0].clone(),
        lens: others[0].link.lenses()[0],
        camera_from_world: floor.world_from_figure(&Point3::origin()).inverse(),
        time_offset: 0.0,
        time_drift: 0.0,
        mirrored: false,
    };
    let mut cameras = vec![first.clone()];
    cameras.extend(others.iter().zip(&request.names[1..]).map(|(placed, name)| Camera {
        name: name.clone(),
        lens: placed.link.lenses()[1],
        camera_from_world: placed.first_from_camera().inverse() * first.camera_from_world,
        time_offset: placed.link.clock().offset,
        time_drift: placed.link.clock().drift,
        mirrored: placed.mirrored,
    }));
    let lengths = request.dancer.lengths.or(figure.lengths());
    let dancer = Dancer { height: Some(height), lengths };
    let calibration = Calibration { cameras, dancer, levelled: true, recorded: !request.live };
    let verdict = judge::judge(&calibration, &others, &floor, request)?;
    Ok(Solution { calibration, verdict })
}
