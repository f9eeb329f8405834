//! The terms of the cost: what a view says, and what a body allows.

use nalgebra::Vector3;

use super::limbs::{
    ANKLE, COUNT, HIP, KNEE, Link, Points, RIGHT, SHOULDER, SIDES, across, bones, direction, is_root, ramp, spine,
    torso_links,
};
use super::observation::{Expectation, Observation};
use super::solver::Cost;
use crate::body::BoneLengths;

/// The residual, in standard deviations, at which a landmark's weight has halved.
const OUTLIER: f64 = 2.2;
/// How much the prediction's own variance excuses a residual.
const EXCUSE: f64 = 1.9;
/// The share of a camera's recent bias that is expected again.
const BIAS_GAIN: f64 = 0.41;
/// The weight that a landmark loses along its limb, where the model has no edge to go by: an elbow
/// or knee, and a wrist or ankle.
const MIDDLE_SLIP_GAIN: f64 = 0.71;
const END_SLIP_GAIN: f64 = 0.78;
/// How many times worse a landmark outside the picture is.
const GUESS_ERROR: f64 = 4.0;
/// The error in metres of the model's own depth along a limb's bone and across the torso.
const LIMB_DEPTH_ERROR: f64 = 0.14;
const TORSO_DEPTH_ERROR: f64 = 0.094;
/// The share of that depth that is believed, since the model overstates it.
const DEPTH_GAIN: f64 = 0.58;
/// How far, in metres, the torso's distances stray: the shoulders shrug and the spine bends.
const SHOULDERS_GIVE: f64 = 0.02;
const HIPS_GIVE: f64 = 0.0048;
const FLANK_GIVE: f64 = 0.039;
/// How far, in metres, the hips' axis strays from the shoulders', and from square to the spine.
const TWIST_GIVE: f64 = 0.04;
const TILT_GIVE: f64 = 0.014;
/// How far, in metres, a joint may pass its limit.
const LIMIT_GIVE: f64 = 0.015;
/// The cosine of the smallest angle at an elbow or a knee, 25°.
const FULLY_BENT: f64 = 0.906;
/// Seconds unseen after which a limb starts to return to rest, and after which it is there.
const RESTING: [f64; 2] = [0.3, 1.5];

/// The weight of a residual under a Cauchy loss, from its square and its variance.
fn robust(squared: f64, variance: f64) -> f64 {
    1.0 / (1.0 + squared / (variance * OUTLIER * OUTLIER))
}

/// Pulls each joint towards its ray, with a weight that is strong across the ray and nil along it.
pub fn rays(cost: &mut Cost, observation: &Observation, expected: &Expectation, bias: &Points) {
    let points = &expected.points;
    for (joint, &landmark) in expected.landmarks.iter().enumerate() {
        let ray = observation.ray(joint);
        // The model invents limbs outside the picture, but its guess at the torso is worth having.
        if ray.in_picture || is_root(joint) {
            let (target, doubt) = observation.nearest(ray, landmark);
            let miss = target - landmark - bias[joint] * BIAS_GAIN;
            let variance = (doubt * if ray.in_picture { 1.0 } else { GUESS_ERROR }).powi(2);
            let weight = robust(miss.norm_squared(), variance + EXCUSE * expected.variances[joint]) / variance;
            let (limb, slip) = match joint % 3 {
                0 => (Vector3::zeros(), 0.0),
                1 => (points[joint + 1] - points[joint - 1], MIDDLE_SLIP_GAIN),
                _ => (points[joint] - points[joint - 1], END_SLIP_GAIN),
            };
            let limb = ray.across() * direction(limb);
            cost.pull(joint, points[joint] + miss, (ray.across() - limb * limb.transpose() * slip) * weight);
        }
    }
}

/// Tilts each bone towards or away from the camera as the model's own 3D does.
pub fn depths(cost: &mut Cost, observation: &Observation, lengths: &BoneLengths) {
    let limbs = bones(lengths).map(|bone| (bone, LIMB_DEPTH_ERROR));
    for (link, error) in limbs.into_iter().chain(torso_links(lengths).map(|link| (link, TORSO_DEPTH_ERROR))) {
        let (from, to) = (observation.ray(link.from), observation.ray(link.to));
        if to.in_picture || is_root(link.to) {
            let residual = to
                .direction
                .dot(&(link.span(cost.about()) - direction(to.local - from.local) * link.length * DEPTH_GAIN));
            let error = error * (from.poorness * to.poorness).sqrt().sqrt();
            let weight = robust(residual * residual, error * error) / (error * error);
            cost.penalise(residual, &[(link.to, to.direction), (link.from, -to.direction)], weight);
        }
    }
}

/// Keeps the torso near its shape.
pub fn torso(cost: &mut Cost, lengths: &BoneLengths) {
    for (link, give) in torso_links(lengths).into_iter().zip([SHOULDERS_GIVE, HIPS_GIVE, FLANK_GIVE, FLANK_GIVE]) {
        spring(cost, link, give);
    }
    let (up, hips) = (direction(spine(cost.about())), across(cost.about(), HIP));
    let forward = direction(across(cost.about(), SHOULDER).cross(&up));
    cost.penalise(hips.dot(&up), &[(HIP, up), (HIP + RIGHT, -up)], TILT_GIVE.powi(-2));
    let shoulder = forward * (lengths.hips / lengths.shoulders);
    let gradients = [(HIP, forward), (HIP + RIGHT, -forward), (SHOULDER, -shoulder), (SHOULDER + RIGHT, shoulder)];
    cost.penalise(hips.dot(&forward), &gradients, TWIST_GIVE.powi(-2));
}

/// Stops elbows and knees from folding flat, and knees from bending away from where the feet point.
pub fn limits(cost: &mut Cost, lengths: &BoneLengths, feet: [Vector3<f64>; 2]) {
    for &[upper, lower] in bones(lengths).as_chunks().0 {
        let shortest =
            (upper.length.powi(2) + lower.length.powi(2) - 2.0 * upper.length * lower.length * FULLY_BENT).sqrt();
        let reach = Link { from: upper.from, to: lower.to, length: shortest };
        if reach.span(cost.about()).norm() < shortest {
            spring(cost, reach, LIMIT_GIVE);
        }
    }
    for (side, foot) in SIDES.into_iter().zip(feet) {
        let [hip, knee, ankle] = [HIP, KNEE, ANKLE].map(|joint| cost.about()[joint + side]);
        let leg = direction(hip - ankle);
        // A pointed foot says little, so the pelvis has a vote too.
        let forward = direction(across(cost.about(), HIP)).cross(&leg) + foot - leg * leg.dot(&foot);
        let (bend, weight) = (forward.dot(&(knee - (hip + ankle) / 2.0)), LIMIT_GIVE.powi(-2) / 4.0);
        if bend < 0.0 {
            let gradients = [(KNEE + side, forward), (HIP + side, -forward / 2.0), (ANKLE + side, -forward / 2.0)];
            cost.penalise(bend, &gradients, weight * robust(bend * bend, 1.0 / weight));
        }
    }
}

/// Lets the bones that no camera has seen for these many seconds hang along the body.
pub fn rest(cost: &mut Cost, lengths: &BoneLengths, unseen: [f64; COUNT]) {
    /// Metres that a resting bone may stray from hanging straight.
    const GIVE: f64 = 0.05;
    /// How far an arm hangs out from the body, for each unit that it hangs down.
    const SPLAY: f64 = 0.2;
    /// Gravity's weight against the spine's direction, for the legs of a body that is near upright.
    const GRAVITY: f64 = 3.0;
    let (down, left) = (-direction(spine(cost.about())), direction(across(cost.about(), SHOULDER)));
    for bone in bones(lengths) {
        let weight = ramp(unseen[bone.to], RESTING[0], RESTING[1]).powi(2) / (GIVE * GIVE);
        if weight > 0.0 {
            let hanging = match (bone.to % RIGHT < HIP, bone.to < RIGHT) {
                (true, true) => down + left * SPLAY,
                (true, false) => down - left * SPLAY,
                (false, _) => down - Vector3::z() * GRAVITY * ramp(-down.z, 0.0, 0.7),
            };
            let error = bone.span(cost.about()) - direction(hanging) * bone.length;
            for axis in [Vector3::x(), Vector3::y(), Vector3::z()] {
                cost.penalise(error.dot(&axis), &[(bone.to, axis), (bone.from, -axis)], weight);
            }
        }
    }
}

/// Keeps a distance within about `give` metres of its length.
pub fn spring(cost: &mut Cost, link: Link, give: f64) {
    let span = link.span(cost.about());
    let axis = direction(span);
    cost.penalise(span.norm() - link.length, &[(link.to, axis), (link.from, -axis)], give.powi(-2));
}
