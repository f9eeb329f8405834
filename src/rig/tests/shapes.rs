//! The curve skeleton, plain bone trees, and the geometry under them.

use fastrand::Rng;
use nalgebra::{Point3, Vector3};
use proptest::prelude::*;

use super::{add_tube, rigged, seeded};
use crate::avatar::Mesh;
use crate::rig::solid::Solid;
use crate::rig::surface::Surface;
use crate::rig::{Edits, Rig, Settings, extract, line, mannequin};

fn tubes(tubes: &[([[f32; 3]; 2], [f32; 2])]) -> Mesh {
    let mut mesh = Mesh::default();
    tubes.iter().for_each(|&(ends, radii)| add_tube(&mut mesh, ends, radii));
    mesh
}

fn tips(rig: &Rig) -> Vec<Point3<f32>> {
    let joints = rig.joints();
    let tip = |&joint: &usize| joints.iter().all(|other| other.parent != Some(joint));
    (0..joints.len()).filter(tip).map(|joint| joints[joint].position).collect()
}

#[test]
fn the_curve_keeps_to_the_axis_of_a_tapering_limb_and_reaches_its_thin_end() {
    let rig = rigged(&tubes(&[([[0.0; 3], [1.0, 0.0, 0.0]], [0.09, 0.015])]));
    let nodes = rig.curve().as_flattened();
    assert!(nodes.iter().all(|node| node.yz().coords.norm() < 0.012), "{nodes:?}");
    assert!(nodes.iter().any(|node| node.x > 0.93) && nodes.iter().any(|node| node.x < 0.2), "{nodes:?}");
    assert!(!rig.is_humanoid() && rig.joints().len() >= 6);
}

#[test]
fn a_beast_of_loose_open_parts_gets_a_branch_for_each_leg() {
    let feet = [[-0.4, -0.6, 0.2], [-0.4, -0.6, -0.2], [0.4, -0.6, 0.2], [0.4, -0.6, -0.2]];
    let mut mesh = tubes(&[([[-0.6, 0.0, 0.0], [0.6, 0.0, 0.0]], [0.13; 2])]);
    feet.iter().for_each(|&foot| add_tube(&mut mesh, [[foot[0], 0.0, 0.0], foot], [0.05, 0.03]));
    let rig = rigged(&mesh);
    let tips = tips(&rig);
    assert!(!rig.is_humanoid() && tips.len() <= 6, "{tips:?}");
    assert!(feet.iter().all(|&foot| tips.iter().any(|tip| (tip - Point3::from(foot)).norm() < 0.06)), "{tips:?}");
}

#[test]
fn edges_stay_inside_where_two_limbs_nearly_touch() {
    let corners = [[0.0, 1.0, 0.0], [0.0; 3], [0.4, 0.0, 0.0], [0.11, 1.0, 0.0]];
    let bars = [0, 1, 2].map(|bar| ([corners[bar], corners[bar + 1]], [0.04; 2]));
    for edge in rigged(&tubes(&bars)).curve() {
        let middle = edge[0].lerp(&edge[1], 0.5);
        assert!(bars.iter().any(|(ends, _)| line::distance_to(&ends.map(Point3::from), &middle) < 0.04), "{edge:?}");
    }
}

#[test]
fn rays_stop_at_the_outer_surface_and_pass_through_inner_parts() {
    let axis = [[0.0; 3], [1.0, 0.0, 0.0]];
    let mesh = tubes(&[(axis, [0.15; 2]), ([[0.3, 0.0, 0.0], [0.7, 0.0, 0.0]], [0.05; 2])]);
    let solid = Solid::new(&mesh);
    let (surface, start) = (Surface::new(&mesh, &solid), solid.cell_point(&Point3::new(0.5, 0.01, 0.02)));
    let mut random = Rng::with_seed(1);
    for _ in 0..500 {
        let angle = random.f32() * std::f32::consts::TAU;
        let direction = Vector3::new(random.f32() - 0.5, angle.cos(), angle.sin()).normalize();
        let hit = solid.mesh_point(&(start + direction * surface.cast(&start, &direction).unwrap()));
        assert!((hit.yz().coords.norm() - 0.15).abs() < 0.002, "{hit}");
    }
    assert_eq!(surface.cast(&start, &Vector3::x()), None);
}

#[test]
fn settings_out_of_range_are_refused_by_name() {
    let refusal = |settings| extract(&mannequin(), &settings).unwrap_err().to_string();
    assert!(refusal(Settings { influences: 5, ..Settings::default() }).starts_with("influences"));
    assert!(refusal(Settings { merge: f32::NAN, ..Settings::default() }).starts_with("merge"));
}

#[test]
fn an_edited_tree_is_put_in_order_and_a_broken_one_is_refused() {
    let rig = rigged(&tubes(&[([[0.0; 3], [1.0, 0.0, 0.0]], [0.1; 2])]));
    let edited = |parents: [Option<&str>; 3]| {
        let names = ["a", "b", "c"].map(String::from);
        let joints = names.iter().cloned().zip([0.1, 0.5, 0.9].map(|x| Point3::new(x, 0.0, 0.0))).collect();
        let parents = Some(names.into_iter().zip(parents.map(|parent| parent.map(String::from))).collect());
        rig.clone().edited(&Edits { joints, parents, up: None }).map_err(|error| error.to_string())
    };
    let reversed = edited([Some("b"), Some("c"), None]).unwrap();
    let order: Vec<_> = reversed.joints().iter().map(|joint| (joint.name.as_str(), joint.parent)).collect();
    assert_eq!(order, [("c", None), ("b", Some(0)), ("a", Some(1))]);
    assert!(edited([Some("b"), Some("a"), None]).unwrap_err().contains("its own ancestor"));
    assert!(edited([None, None, Some("a")]).unwrap_err().contains("second joint without a parent"));
    assert!(edited([None, Some("d"), Some("a")]).unwrap_err().contains("d is a parent"));
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn any_heap_of_tubes_gives_a_sound_avatar(seed: u64, count in 1..7usize, influences in 1..=4usize) {
        let mut random = Rng::with_seed(seed);
        let mut mesh = Mesh::default();
        for _ in 0..count {
            let ends = [[(); 3]; 2].map(|end| end.map(|()| random.f32()));
            add_tube(&mut mesh, ends, [0.02 + 0.05 * random.f32(), 0.05 * random.f32()]);
        }
        let avatar = extract(&mesh, &Settings { influences, ..Settings::default() }).unwrap().avatar(&mesh, "heap");
        prop_assert!(avatar.bones.iter().enumerate().all(|(index, bone)| bone.parent < Some(index)));
        prop_assert!(avatar.mesh.normals.iter().all(|normal| (normal.norm() - 1.0).abs() < 1e-4));
        for binding in &avatar.skin {
            prop_assert!((binding.weights.iter().sum::<f32>() - 1.0).abs() < 1e-5);
            prop_assert!(binding.weights[influences..].iter().all(|&weight| weight == 0.0));
            prop_assert!(binding.bones.iter().all(|&bone| usize::from(bone) < avatar.bones.len()));
        }
    }
}
