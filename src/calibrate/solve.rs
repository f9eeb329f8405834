//! The whole calibration: from every camera's views to cameras in a level world, or a refusal.

use nalgebra::{Isometry3, Point3, UnitQuaternion};

use super::figure::Figure;
use super::floor::Floor;
use super::link::{self, Link, Search, Side};
use super::track::Track;
use super::{Calibration, Refusal, Request, Solution, coverage, judge};
use crate::body::Dancer;
use crate::camera::Camera;
use crate::view::View;

/// Nearer than this many degrees to one line, two cameras' depth is three times worse than at a right angle.
const NARROWEST_ANGLE: f64 = 20.0;
/// One take scores above this with itself, unless the feeds overlap only in part. Different dances score up to 0.5.
const SURE_LIKENESS: f64 = 0.6;
/// One take's loss is 0.4 to 0.7. That of different dances, even of one dance run backwards, is higher than this.
const LOSS_LIMIT: f64 = 1.2;
/// The model's errors make a rift of up to 0.1, and a camera knocked by 2° one of 0.4 or more.
const RIFT_LIMIT: f64 = 0.25;

/// One camera placed against the first, with the dancer whom the two saw, all in metres.
pub struct Placed {
    pub link: Link,
    pub mirrored: bool,
    /// Metres in the link's unit.
    pub scale: f64,
    /// In the first camera's frame.
    pub figure: Figure,
}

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
    let calibration = Calibration { cameras, dancer: Dancer { height: Some(height), lengths }, levelled: true };
    let verdict = judge::judge(&calibration, &others, &floor, request)?;
    Ok(Solution { calibration, verdict })
}

impl Placed {
    fn first_from_camera(&self) -> Isometry3<f64> {
        let mut motion = self.link.adjusted.stereo.first_from_second;
        motion.translation.vector *= self.scale;
        motion
    }
}

/// Accepts a search's result if the two cameras saw one dance from different sides, and scales it.
fn place(search: Option<Search>, names: [&String; 2], height: f64) -> Result<Placed, Refusal> {
    let different = || Refusal::DifferentTakes(names[0].clone(), names[1].clone());
    let search = search.ok_or_else(different)?;
    let wide_enough = |radians: f64| {
        let degrees = radians.to_degrees();
        let wide = (NARROWEST_ANGLE..180.0 - NARROWEST_ANGLE).contains(&degrees);
        if wide { Ok(()) } else { Err(Refusal::NarrowAngle(names[0].clone(), names[1].clone(), degrees)) }
    };
    // At a narrow angle the adjustment is free to wander, so the model's own skeletons speak first.
    if search.likeness > SURE_LIKENESS && search.rough_angle.to_degrees() < NARROWEST_ANGLE {
        wide_enough(search.rough_angle)?;
    }
    let fits = |link: &Link| link.adjusted.loss < LOSS_LIMIT * (search.likeness / SURE_LIKENESS).min(1.0);
    let link = search.link.filter(fits).ok_or_else(different)?;
    if link.rift() > RIFT_LIMIT {
        return Err(Refusal::Moved);
    }
    wide_enough(link.adjusted.angle())?;
    let figure = Figure::new(&link.adjusted.stereo, &link.pairs);
    let scale = height / figure.stature().ok_or(Refusal::NoFloor)?;
    Ok(Placed { figure: figure.transformed(scale, &Isometry3::identity()), link, mirrored: search.mirrored, scale })
}
