//! Accepts or refuses one camera's link to the first, and gives it the dancer's scale.

use nalgebra::Isometry3;

use super::Refusal;
use super::figure::Figure;
use super::link::{Link, Search};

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

impl Placed {
    /// Takes points in this camera's frame into the first camera's.
    pub fn first_from_camera(&self) -> Isometry3<f64> {
        let mut motion = self.link.adjusted.stereo.first_from_second;
        motion.translation.vector *= self.scale;
        motion
    }
}

/// Accepts a search's result if the two cameras saw one dance from different sides, and scales it.
pub fn place(search: Option<Search>, names: [&String; 2], height: f64) -> Result<Placed, Refusal> {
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
