//! Rigging whole shapes whose joints are known.

mod humanoids;
mod shapes;

use std::f32::consts::TAU;

use nalgebra::{Point3, Vector3};
use proptest::test_runner::{Config, RngSeed};

use super::{Rig, Settings, extract};
use crate::avatar::Mesh;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, max_shrink_iters: 0, ..Config::default() }
}

fn rigged(mesh: &Mesh) -> Rig {
    extract(mesh, &Settings::default()).unwrap()
}

/// Adds a cone without caps, as a part of its own.
fn add_tube(mesh: &mut Mesh, ends: [[f32; 3]; 2], radii: [f32; 2]) {
    const AROUND: u32 = 24;
    const ALONG: u32 = 20;
    let ([from, to], first) = (ends.map(Point3::from), mesh.positions.len() as u32);
    let across = (to - from).cross(&Vector3::new(0.1, 1.0, 0.2)).normalize();
    let over = (to - from).cross(&across).normalize();
    for (ring, step) in (0..=ALONG).flat_map(|ring| (0..AROUND).map(move |step| (ring, step))) {
        let (share, (sine, cosine)) = (ring as f32 / ALONG as f32, (TAU * step as f32 / AROUND as f32).sin_cos());
        let radius = radii[0] + (radii[1] - radii[0]) * share;
        mesh.positions.push(from.lerp(&to, share) + (across * cosine + over * sine) * radius);
        if ring < ALONG {
            let [a, b] = [step, (step + 1) % AROUND].map(|step| first + ring * AROUND + step);
            mesh.triangles.extend([[a, b, b + AROUND], [a, b + AROUND, a + AROUND]]);
        }
    }
    mesh.normals.clear();
    mesh.parts.clear();
}
