//! The starting guess: the rigid motion between the two cameras' own 3D skeletons.
//!
//! Minimises Σ w ‖R q + t − p‖² by Kabsch's method. Single frames propose the rotation, and the
//! frames that agree with the most popular proposal decide it.

use nalgebra::{Isometry3, Matrix3, Rotation3, UnitQuaternion, Vector3};

use super::pairs::{Bearing, Pair};
use super::statistics::{median, median_vector};
use crate::body::{Joint, PerJoint};

/// How many frames propose a rotation.
const PROPOSALS: usize = 40;
/// The model's 3D skeletons of one pose agree within this angle in radians, unless sides are swapped.
const AGREEMENT: f64 = 0.6;

/// The motion from the second camera's frame into the first's, and the angle between their lines of
/// sight to the dancer. None without a usable frame.
pub fn first_from_second(pairs: &[Pair]) -> Option<(Isometry3<f64>, f64)> {
    let frames: Vec<_> = pairs.iter().filter_map(Frame::new).collect();
    let supporters = |proposal: &Frame| {
        let rotation = proposal.rotation;
        frames.iter().filter(move |frame| frame.rotation.angle_to(&rotation) < AGREEMENT)
    };
    let proposals = frames.iter().step_by(frames.len().div_ceil(PROPOSALS).max(1));
    let best = proposals.max_by_key(|proposal| supporters(proposal).count())?;
    let rotation = kabsch(supporters(best).map(|frame| frame.cross).sum())?;
    let shifts: Vec<_> = frames.iter().map(|frame| frame.pelvis[0] - rotation * frame.pelvis[1]).collect();
    let angle = median(frames.iter().map(|frame| frame.pelvis[0].angle(&(rotation * frame.pelvis[1]))))?;
    Some((Isometry3::from_parts(median_vector(&shifts)?.into(), rotation), angle))
}

/// The rotation R that maximises tr(Rᵀ H), for H = Σ w p qᵀ.
pub fn kabsch(cross: Matrix3<f64>) -> Option<UnitQuaternion<f64>> {
    let svd = cross.try_svd(true, true, f64::EPSILON, 200)?;
    let (left, right) = (svd.u?, svd.v_t?);
    let handedness = Matrix3::from_diagonal(&Vector3::new(1.0, 1.0, (left * right).determinant().signum()));
    Some(Rotation3::from_matrix_unchecked(left * handedness * right).into())
}

struct Frame {
    /// In each camera's frame.
    pelvis: [Vector3<f64>; 2],
    cross: Matrix3<f64>,
    rotation: UnitQuaternion<f64>,
}

impl Frame {
    fn new(pair: &Pair) -> Option<Self> {
        let [first, second] = &pair.bearings;
        let (placed_first, placed_second) = (place(first)?, place(second)?);
        let term = |joint: Joint| {
            let weight =
                first[Joint::Neck].noise * second[Joint::Neck].noise / (first[joint].noise * second[joint].noise);
            weight * (placed_first.1 * first[joint].local) * (placed_second.1 * second[joint].local).transpose()
        };
        let cross = Joint::ALL.into_iter().filter(|&joint| pair.both_see(joint)).map(term).sum();
        Some(Self { pelvis: [placed_first.0, placed_second.0], cross, rotation: kabsch(cross)? })
    }
}

/// The pelvis in the camera's frame, and the rotation that takes the model's 3D skeleton there.
///
/// The distance is the ratio of the skeleton's size across the line of sight to its angular size.
fn place(bearings: &PerJoint<Bearing>) -> Option<(Vector3<f64>, UnitQuaternion<f64>)> {
    let sight = bearings[Joint::Pelvis].point.push(1.0).normalize();
    let camera_from_local = UnitQuaternion::rotation_between(&Vector3::z(), &sight)?;
    let (mut metres, mut radians) = (0.0, 0.0);
    for bearing in bearings.0.iter().filter(|bearing| bearing.inside) {
        let ray = camera_from_local.inverse_transform_vector(&bearing.point.push(1.0));
        metres += bearing.local.xy().norm();
        radians += (ray.xy() / ray.z).norm();
    }
    (metres > 0.0 && radians > 0.0).then(|| (sight * metres / radians, camera_from_local))
}
