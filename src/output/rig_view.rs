//! A rig's making as a Rerun recording: force paths, skeleton and weights, side by side.

use std::path::Path;

use anyhow::Result;
use nalgebra::{Point3, Vector3};
use rerun::{LineStrips3D, Mesh3D, Points3D};

use super::viewer::Rrd;
use crate::avatar::{Avatar, Binding, Mesh};
use crate::rig::Rig;

/// About this many vertices are drawn as dots, to hint at the surface without hiding the inside.
const DOTS: usize = 6000;
/// The distance between the three figures, in their own widths.
const SPACING: f32 = 1.08;
const DOT: [u8; 3] = [130, 130, 140];
const PATH: [u8; 3] = [255, 150, 50];
const CURVE: [u8; 3] = [70, 170, 255];
const BONE: [u8; 3] = [255, 235, 120];

/// Writes the view of a rig, given the mesh that it was extracted from and the avatar made of both.
pub fn write_rig_view(path: &Path, rig: &Rig, mesh: &Mesh, avatar: &Avatar) -> Result<()> {
    let avatar_from_mesh = rig.avatar_from_mesh(mesh);
    let skin = &avatar.mesh;
    let width = 2.0 * skin.positions.iter().map(|point| point.x.abs()).fold(0.0, f32::max);
    let stand =
        |place: f32| move |point: &Point3<f32>| <[f32; 3]>::from(point + Vector3::x() * place * SPACING * width);
    let (left, middle, right) = (stand(-1.0), stand(0.0), stand(1.0));
    let pixels = rerun::Radius::new_ui_points;
    let dots = || skin.positions.iter().step_by(skin.positions.len() / DOTS + 1);
    let mut rrd = Rrd::create(path)?;

    let paths =
        rig.paths().iter().map(|path| path.iter().map(|point| left(&(avatar_from_mesh * point))).collect::<Vec<_>>());
    rrd.fixed("rig/force/paths", &LineStrips3D::new(paths).with_colors([PATH]).with_radii([pixels(0.5)]))?;

    let curve = rig.curve().iter().map(|edge| edge.map(|point| middle(&(avatar_from_mesh * point))));
    let joints = || avatar.bones.iter().map(|bone| middle(&bone.position()));
    let bones = avatar
        .bones
        .iter()
        .filter_map(|bone| Some([&avatar.bones[bone.parent?], bone].map(|end| middle(&end.position()))));
    let names = rig.joints().iter().map(|joint| joint.name.as_str());
    let named = Points3D::new(joints()).with_labels(names).with_show_labels(false).with_radii([pixels(4.0)]);
    rrd.fixed("rig/skeleton/surface", &Points3D::new(dots().map(middle)).with_colors([DOT]).with_radii([pixels(0.6)]))?;
    rrd.fixed("rig/skeleton/curve", &LineStrips3D::new(curve).with_colors([CURVE]).with_radii([pixels(1.0)]))?;
    rrd.fixed("rig/skeleton/bones", &LineStrips3D::new(bones).with_colors([BONE]).with_radii([pixels(1.5)]))?;
    rrd.fixed(
        "rig/skeleton/joints",
        &named.with_colors((0..avatar.bones.len()).map(|bone| bytes(colour(bone as u16)))),
    )?;

    let mixed = |binding: &Binding| {
        bytes(binding.bones.iter().zip(binding.weights).map(|(&bone, weight)| colour(bone) * weight).sum())
    };
    let weights = Mesh3D::new(skin.positions.iter().map(right))
        .with_triangle_indices(skin.triangles.iter().copied())
        .with_vertex_normals(skin.normals.iter().map(|&normal| <[f32; 3]>::from(normal)))
        .with_vertex_colors(avatar.skin.iter().map(mixed));
    rrd.fixed("rig/weights", &weights)?;
    rrd.finish()
}

/// A bone's colour. Hues step by the golden angle, which keeps neighbours far apart.
fn colour(bone: u16) -> Vector3<f32> {
    let hue = f32::from(bone) * 0.382;
    Vector3::from_fn(|channel, _| 0.6 + 0.4 * (std::f32::consts::TAU * (hue + channel as f32 / 3.0)).cos())
}

fn bytes(colour: Vector3<f32>) -> [u8; 3] {
    colour.map(|channel| (channel * 255.0) as u8).into()
}
