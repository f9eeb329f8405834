use nalgebra::{Isometry3, UnitDualQuaternion};

use super::*;
use crate::animate::rotation::{about, slerp};
use crate::animate::{Skinner, world_from_rests};
use crate::avatar::{Binding, Blend};

const RADIUS: f32 = 0.1;
const AROUND: usize = 15;
const RINGS: usize = 21;

fn methods() -> [Blend; 3] {
    [
        Blend::Linear,
        Blend::DualQuaternion,
        Blend::Sdef { centre: Point3::origin(), ends: [Point3::new(-0.2, 0.0, 0.0), Point3::new(0.2, 0.0, 0.0)] },
    ]
}

/// A tube along X with a joint at the origin. Its middle ring is shared equally.
fn tube(blend: Blend) -> Avatar {
    let bones =
        vec![Node::new("upper", None, Point3::new(-0.5, 0.0, 0.0)), Node::new("lower", Some(0), Point3::origin())];
    let mut avatar = Avatar { bones, ..Avatar::default() };
    for (ring, step) in (0..RINGS).flat_map(|ring| (0..AROUND).map(move |step| (ring, step))) {
        let x = ring as f32 / (RINGS - 1) as f32 - 0.5;
        let normal = about(&Vector3::x(), step as f32 * std::f32::consts::TAU / AROUND as f32) * Vector3::y();
        let lower = (0.5 + x / 0.4).clamp(0.0, 1.0);
        avatar.mesh.positions.push(Point3::new(x, 0.0, 0.0) + normal * RADIUS);
        avatar.mesh.normals.push(normal);
        avatar.skin.push(Binding { bones: [0, 1, 0, 0], weights: [1.0 - lower, lower, 0.0, 0.0], blend });
    }
    avatar
}

/// The middle ring's least radius, as a share of its radius at rest.
fn thickness(blend: Blend, turn: Turn) -> f32 {
    let mut skinner = Skinner::new(&tube(blend));
    let (positions, _) = skinner.skin(&Pose { root: Vector3::zeros(), rotations: vec![Turn::identity(), turn] });
    let ring = &positions[RINGS / 2 * AROUND..][..AROUND];
    let centre = ring.iter().map(|point| point.coords).sum::<Vector3<f32>>() / AROUND as f32;
    ring.iter().map(|point| (point.coords - centre).norm() / RADIUS).fold(f32::INFINITY, f32::min)
}

#[test]
fn only_linear_blending_collapses_a_bent_or_twisted_limb() {
    let (bend, twist) = (about(&Vector3::z(), 120_f32.to_radians()), about(&Vector3::x(), 150_f32.to_radians()));
    for (turn, collapsed) in [(bend, 0.5), (twist, 0.259)] {
        let [linear, dual_quaternion, sdef] = methods().map(|blend| thickness(blend, turn));
        assert!((linear - collapsed).abs() < 0.01, "{linear}");
        assert!((dual_quaternion - 1.0).abs() < 1e-4 && (sdef - 1.0).abs() < 1e-4, "{dual_quaternion} {sdef}");
    }
}

/// Points scattered round a figure, with every method and from one to four bones.
fn cloud(random: &mut fastrand::Rng) -> Avatar {
    let mut avatar = figure(ADULT);
    for vertex in 0..1000 {
        let sdef = Blend::Sdef { centre: any_vector(random).into(), ends: [(); 2].map(|()| any_vector(random).into()) };
        let (blend, most) = [(Blend::Linear, 4), (Blend::DualQuaternion, 4), (sdef, 2)][vertex % 3];
        let count = random.usize(1..=most);
        let weights: [f32; 4] = std::array::from_fn(|slot| if slot < count { random.f32() + 0.01 } else { 0.0 });
        let weights = weights.map(|weight| weight / weights.iter().sum::<f32>());
        avatar.skin.push(Binding { bones: [(); 4].map(|()| random.u16(0..5)), weights, blend });
        avatar.mesh.positions.push(any_vector(random).into());
        avatar.mesh.normals.push(any_vector(random).normalize());
    }
    avatar
}

#[test]
fn the_rest_pose_and_rigid_moves_are_exact() {
    let mut random = fastrand::Rng::with_seed(6);
    let avatar = cloud(&mut random);
    let mut skinner = Skinner::new(&avatar);
    for size in [0.0, 1.0, 3.0, 6.0] {
        let mut pose = Pose::rest(avatar.bones.len());
        (pose.root, pose.rotations[0]) = (any_vector(&mut random) * size, any_turn(&mut random, size));
        let rigid =
            Isometry3::from(pose.root) * Isometry3::rotation_wrt_point(pose.rotations[0], avatar.bones[0].position());
        let (positions, normals) = skinner.skin(&pose);
        for vertex in 0..positions.len() {
            assert_near(positions[vertex], rigid * avatar.mesh.positions[vertex], 1e-5);
            assert_near(normals[vertex].into(), (rigid * avatar.mesh.normals[vertex]).into(), 1e-5);
        }
    }
}

/// One vertex by the published formulas.
fn reference(
    binding: &Binding,
    moves: &[Isometry3<f32>],
    point: Point3<f32>,
    normal: Vector3<f32>,
) -> (Point3<f32>, Vector3<f32>) {
    let (moves, weights) = (binding.bones.map(|bone| moves[usize::from(bone)]), binding.weights);
    match binding.blend {
        Blend::Linear => {
            let matrix: nalgebra::Matrix4<f32> = (0..4).map(|slot| moves[slot].to_matrix() * weights[slot]).sum();
            (matrix.transform_point(&point), matrix.transform_vector(&normal).normalize())
        }
        Blend::DualQuaternion => {
            let term = |slot: usize| {
                let sign = moves[slot].rotation.dot(&moves[0].rotation).signum();
                UnitDualQuaternion::from_isometry(&moves[slot]).into_inner() * (weights[slot] * sign)
            };
            let rigid = UnitDualQuaternion::new_normalize(term(0) + term(1) + term(2) + term(3)).to_isometry();
            (rigid * point, rigid * normal)
        }
        Blend::Sdef { centre, ends } => {
            let mean = ends[0].coords * weights[0] + ends[1].coords * weights[1];
            let pivot =
                |slot: usize| (moves[slot] * (centre + (ends[slot].coords - mean) / 2.0)).coords * weights[slot];
            let turn = slerp(&moves[0].rotation, &moves[1].rotation, weights[1]);
            ((turn * (point - centre) + pivot(0) + pivot(1)).into(), turn * normal)
        }
    }
}

#[test]
fn each_vertex_follows_its_own_method() {
    let mut random = fastrand::Rng::with_seed(7);
    let avatar = cloud(&mut random);
    let (mut skinner, mut moves) = (Skinner::new(&avatar), Vec::new());
    for _ in 0..10 {
        // Either sign of a quaternion is the same turn.
        let turn = |_| Turn::new_unchecked(*any_turn(&mut random, 0.7) * if random.bool() { 1.0 } else { -1.0 });
        let pose = Pose { rotations: (0..avatar.bones.len()).map(turn).collect(), root: Vector3::x() };
        world_from_rests(&avatar, &pose, &mut moves);
        let (positions, normals) = skinner.skin(&pose);
        for (vertex, binding) in avatar.skin.iter().enumerate() {
            let (position, normal) =
                reference(binding, &moves, avatar.mesh.positions[vertex], avatar.mesh.normals[vertex]);
            assert_near(positions[vertex], position, 1e-4);
            assert_near(normals[vertex].into(), normal.into(), 1e-4);
        }
    }
}
