//! The mannequin, and the mannequin as other people's files would have it.

use fastrand::Rng;
use nalgebra::{Point3, Similarity3, UnitQuaternion, Vector3};
use proptest::prelude::*;

use super::{add_tube, rigged, seeded};
use crate::avatar::{Avatar, Binding, Blend, Mesh};
use crate::body::Bone;
use crate::rig::surface::normal;
use crate::rig::{Axis, Settings, extract, mannequin, topology};

/// The left joints, where the mannequin's shapes meet.
const JOINTS: [(&str, [f32; 3]); 6] = [
    ("shoulder", [0.172, 0.010, 1.398]),
    ("elbow", [0.452, 0.016, 1.396]),
    ("wrist", [0.700, 0.006, 1.396]),
    ("hip", [0.086, 0.002, 0.890]),
    ("knee", [0.094, -0.006, 0.495]),
    ("ankle", [0.096, 0.018, 0.090]),
];

/// Rigs a mannequin that `change` has moved, and checks the joints to a mean of 1.5 % of its height.
fn assert_joints(mesh: &Mesh, change: impl Fn(Point3<f32>) -> Point3<f32>) -> Avatar {
    let rig = rigged(mesh);
    assert!(rig.is_humanoid());
    let height = (change(Point3::new(0.0, 0.0, 1.72)) - change(Point3::origin())).norm();
    let mut total = 0.0;
    for (side, sign) in [("left", 1.0), ("right", -1.0)] {
        for (name, [x, y, z]) in JOINTS {
            let found = rig.joints().iter().find(|joint| joint.name == format!("{side}_{name}")).unwrap();
            let error = (found.position - change(Point3::new(x * sign, y, z))).norm() / height;
            assert!(error < 0.035, "{side} {name} is {error} of the height off");
            total += error;
        }
    }
    assert!(total / 12.0 < 0.015, "the mean error is {}", total / 12.0);
    rig.avatar(mesh, "test")
}

fn moved(change: impl Fn(Point3<f32>) -> Point3<f32>) -> Mesh {
    let mesh = mannequin();
    Mesh { positions: mesh.positions.into_iter().map(change).collect(), triangles: mesh.triangles, ..Mesh::default() }
}

fn weight(avatar: &Avatar, binding: &Binding, bones: &[Bone]) -> f32 {
    let among = |index: u16| bones.iter().any(|&bone| avatar.humanoid[bone] == Some(index.into()));
    binding.bones.into_iter().zip(binding.weights).filter(|&(bone, _)| among(bone)).map(|(_, weight)| weight).sum()
}

/// The most weight that some bones have on the vertices in a part of the unchanged mannequin.
fn most_weight(avatar: &Avatar, bones: &[Bone], within: impl Fn(&Point3<f32>) -> bool) -> f32 {
    let part = mannequin().positions.into_iter().zip(&avatar.skin).filter(|(position, _)| within(position));
    part.map(|(_, binding)| weight(avatar, binding, bones)).max_by(f32::total_cmp).unwrap()
}

fn volume(mesh: &Mesh) -> f32 {
    let corners = mesh.triangles.iter().map(|triangle| triangle.map(|vertex| mesh.positions[vertex as usize]));
    corners.map(|corners| corners[0].coords.dot(&normal(&corners)) / 6.0).sum()
}

#[test]
fn the_mannequin_is_closed_and_of_a_persons_size() {
    let mesh = mannequin();
    assert!((5000..8000).contains(&mesh.positions.len()));
    assert_eq!(topology::open_edges(&mesh).len(), 0);
    assert!((0.045..0.075).contains(&volume(&mesh)), "{} m³", volume(&mesh));
}

#[test]
fn elbows_and_knees_get_sdef_about_their_own_joints() {
    let avatar = assert_joints(&mannequin(), |point| point);
    let mut hinges = std::collections::BTreeSet::new();
    for binding in &avatar.skin {
        let Blend::Sdef { centre, ends } = binding.blend else { continue };
        let [upper, lower] = [0, 1].map(|slot| &avatar.bones[usize::from(binding.bones[slot])]);
        assert_eq!(lower.parent, Some(binding.bones[0].into()));
        assert!(ends.iter().chain([&centre]).all(|point| (point - lower.position()).norm() < 0.12));
        assert!((ends[0] - upper.position()).norm() < (ends[1] - upper.position()).norm());
        hinges.insert(lower.name.as_str());
    }
    assert_eq!(Vec::from_iter(hinges), ["leftLowerArm", "leftLowerLeg", "rightLowerArm", "rightLowerLeg"]);
}

#[test]
fn lowered_arms_are_found_and_do_not_drag_the_ribs() {
    let lower = |point: Point3<f32>| {
        let share = if point.z > 1.3 { ((point.x.abs() - 0.12) / 0.1).clamp(0.0, 1.0) } else { 0.0 };
        let shoulder = Point3::new(0.172f32.copysign(point.x), 0.01, 1.398);
        shoulder + UnitQuaternion::from_axis_angle(&Vector3::y_axis(), share.copysign(point.x)) * (point - shoulder)
    };
    let avatar = assert_joints(&moved(lower), lower);
    let arm = [Bone::LeftUpperArm, Bone::LeftLowerArm, Bone::LeftHand];
    assert!(most_weight(&avatar, &arm, |point| point.z < 1.25) < 0.02);
}

#[test]
fn legs_that_touch_do_not_drag_each_other() {
    let close = |point: Point3<f32>| {
        point - Vector3::x() * 0.045f32.copysign(point.x) * ((0.9 - point.z) / 0.25).clamp(0.0, 1.0)
    };
    let mesh = moved(close);
    let avatar = rigged(&mesh).avatar(&mesh, "test");
    let left = [Bone::LeftUpperLeg, Bone::LeftLowerLeg, Bone::LeftFoot];
    assert_eq!(most_weight(&avatar, &left, |point| point.x < 0.0 && point.z < 0.68), 0.0);
}

#[test]
fn a_skirt_hides_no_joint_and_hangs_from_both_legs() {
    let mut mesh = mannequin();
    let body = mesh.positions.len();
    add_tube(&mut mesh, [[0.0, 0.0, 1.02], [0.0, 0.0, 0.55]], [0.14, 0.33]);
    let avatar = assert_joints(&mesh, |point| point);
    let left = |vertex: u32| weight(&avatar, &avatar.skin[vertex as usize], &[Bone::LeftUpperLeg, Bone::LeftLowerLeg]);
    let skirt = avatar.mesh.triangles.iter().filter(|triangle| triangle[0] as usize >= body);
    let tear = skirt.map(|&[a, b, _]| (left(a) - left(b)).abs()).fold(0.0, f32::max);
    assert!((0.1..0.65).contains(&tear), "neighbours differ by {tear}");
}

#[test]
fn the_user_can_overrule_the_facing_and_the_kind() {
    let with = |settings| extract(&mannequin(), &settings).unwrap();
    let turned = with(Settings { facing: Some(Axis::Y), up: Some(Axis::Z), ..Settings::default() });
    assert!(turned.joints().iter().any(|joint| joint.name == "left_wrist" && joint.position.x < -0.6));
    assert!(!with(Settings { plain: true, ..Settings::default() }).is_humanoid());
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn any_placing_unit_winding_and_holes_give_the_same_avatar(
        turn in prop::array::uniform3(-3.0..3.0f32), power in -2.0..3.0f32, seed: u64,
    ) {
        let scale = 10f32.powf(power);
        let place = Similarity3::new(Vector3::new(3.0, -2.0, 1.0) * scale, turn.into(), scale);
        let (mut mesh, mut random) = (moved(|point| place * point), Rng::with_seed(seed));
        mesh.triangles.retain(|_| random.f32() > 0.02);
        mesh.triangles.iter_mut().filter(|_| random.bool()).for_each(|triangle| triangle.swap(0, 1));
        let avatar = assert_joints(&mesh, |point| place * point);

        let original = mannequin();
        let size = avatar.mesh.positions.iter().map(|point| point.z).fold(0.0, f32::max) / 1.72;
        let pairs = avatar.mesh.positions.iter().zip(&original.positions);
        prop_assert!(pairs.into_iter().all(|(now, then)| (now / size - then).norm() < 0.04));
        let outward = avatar.mesh.normals.iter().zip(&original.normals).filter(|(now, then)| now.dot(then) > 0.0);
        prop_assert!(outward.count() as f32 > 0.995 * original.normals.len() as f32);
    }
}
