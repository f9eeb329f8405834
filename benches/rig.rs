//! Rigging speed: the mannequin as every show makes it, and the same figure at a million triangles.
//!
//! Mesh files named in `DUETCAP_BENCH_MESHES`, separated like `PATH`, are timed too.

use std::env;

use criterion::Criterion;
use duetcap::avatar::{Avatar, Mesh};
use duetcap::{formats, rig};

fn rigged(mesh: &Mesh) -> Avatar {
    rig::extract(mesh, &rig::Settings::default()).expect("the mesh has an inside").avatar(mesh, "bench")
}

/// Cuts each triangle into `parts`² triangles, and leaves the seams unwelded.
fn subdivided(mesh: &Mesh, parts: u32) -> Mesh {
    let mut fine = Mesh::default();
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize]);
        for (row, column) in (0..=parts).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let here = fine.positions.len() as u32;
            fine.positions.push(a + ((b - a) * row as f32 + (c - b) * column as f32) / parts as f32);
            if row < parts {
                fine.triangles.push([here, here + row + 1, here + row + 2]);
                fine.triangles.extend((column < row).then_some([here, here + row + 2, here + 1]));
            }
        }
    }
    fine
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mannequin = rig::mannequin();
    criterion.bench_function("make the mannequin", |bencher| bencher.iter(rig::mannequin));
    criterion.bench_function("rig the mannequin", |bencher| bencher.iter(|| rigged(&mannequin)));
    let large = subdivided(&mannequin, (1e6 / mannequin.triangles.len() as f32).sqrt().ceil() as u32);
    criterion.bench_function("rig a million triangles", |bencher| bencher.iter(|| rigged(&large)));
    for path in env::var_os("DUETCAP_BENCH_MESHES").iter().flat_map(env::split_paths) {
        let name = format!("read and rig {}", path.file_name().unwrap_or_default().display());
        criterion
            .bench_function(&name, |bencher| bencher.iter(|| rigged(&formats::mesh::read(&path).expect("a mesh"))));
    }
    criterion.final_summary();
}
