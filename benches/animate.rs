//! Skinning, retargeting and the glTF writers.
#![allow(missing_docs)]

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use duetcap::animate::{Skinner, mmd, transfer};
use duetcap::avatar::{Avatar, Binding, Blend};
use duetcap::formats::{character, gltf};
use duetcap::motion::{Motion, Pose};
use nalgebra::{UnitQuaternion, Vector3};

const VERTICES: usize = 50_000;

/// A pose in which every bone is turned.
fn swaying(avatar: &Avatar, time: f64) -> Pose {
    let turn = |bone: usize| {
        UnitQuaternion::from_scaled_axis(Vector3::from_fn(|axis, _| {
            0.3 * (time as f32 + (3 * bone + axis) as f32).sin()
        }))
    };
    Pose { root: Vector3::x() * time.sin() as f32, rotations: (0..avatar.bones.len()).map(turn).collect() }
}

/// The hard case: every vertex has all the bones that its method allows, and the bones change
/// every few vertices.
fn skinning(criterion: &mut Criterion) {
    let mut avatar = character::load(None).unwrap();
    avatar.mesh.positions = avatar.mesh.positions.iter().cycle().take(VERTICES).copied().collect();
    avatar.mesh.normals = avatar.mesh.normals.iter().cycle().take(VERTICES).copied().collect();
    let (pose, point) = (swaying(&avatar, 1.0), avatar.mesh.positions[0]);
    for (name, blend, weights) in [
        ("linear", Blend::Linear, [0.4, 0.3, 0.2, 0.1]),
        ("dual quaternion", Blend::DualQuaternion, [0.4, 0.3, 0.2, 0.1]),
        ("sdef", Blend::Sdef { centre: point, ends: [point; 2] }, [0.6, 0.4, 0.0, 0.0]),
    ] {
        let mut random = fastrand::Rng::with_seed(1);
        let mut any_bones = || [0, 1, 2, 3].map(|slot| 5 * slot + random.u16(0..5));
        avatar.skin = (0..VERTICES / 10).flat_map(|_| [Binding { bones: any_bones(), weights, blend }; 10]).collect();
        let mut skinner = Skinner::new(&avatar);
        criterion.bench_function(&format!("skin 50,000 vertices/{name}"), |bencher| {
            bencher.iter(|| skinner.skin(black_box(&pose)).0[0])
        });
    }
}

fn one_hour(criterion: &mut Criterion) {
    let (avatar, folder) = (character::load(None).unwrap(), tempfile::tempdir().unwrap());
    let motion = Motion::sample(3600.0, 30.0, avatar.bones.len(), |time| swaying(&avatar, time)).unwrap();
    let mut group = criterion.benchmark_group("one hour at 30 fps");
    group.sample_size(10);
    for name in ["dance.glb", "dance.vrma"] {
        group.bench_function(name, |bencher| {
            bencher.iter(|| gltf::write(&folder.path().join(name), &avatar, Some(&motion)).unwrap())
        });
    }
    group.bench_function("transfer", |bencher| bencher.iter(|| transfer(&avatar, &motion, &mmd::rig()).unwrap()));
}

criterion_group!(benches, skinning, one_hour);
criterion_main!(benches);
