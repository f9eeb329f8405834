//! Skinning: moving a mesh with its bones.
//!
//! Vertices that share a method and a set of bones form a batch. What depends on the bones alone
//! is worked out once for the batch, and its vertices then go through SIMD lanes four at a time.

mod lanes;
mod methods;

use std::collections::BTreeMap;

use nalgebra::{Isometry3, Point3, Vector3};
use wide::f32x4;

use self::lanes::{LANES, Vectors};
use super::world_from_rests;
use crate::avatar::{Avatar, Binding, Blend};
use crate::motion::Pose;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Method {
    Linear,
    DualQuaternion,
    Sdef,
}

/// Four vertices at rest. A batch's last packet repeats a vertex to fill its lanes.
#[derive(Clone, Debug)]
struct Packet {
    vertices: [u32; LANES],
    /// For SDEF, relative to the centre C.
    positions: Vectors,
    normals: Vectors,
    /// In the order of the batch's bones.
    weights: [f32x4; 4],
}

#[derive(Clone, Debug)]
struct Batch {
    method: Method,
    bones: Vec<u16>,
    packets: Vec<Packet>,
    /// For SDEF, each packet's P₀ and P₁.
    pivots: Vec<[Vectors; 2]>,
}

/// Skins one avatar, into buffers that it keeps.
#[derive(Clone, Debug)]
pub struct Skinner {
    /// The bones without the mesh.
    rig: Avatar,
    batches: Vec<Batch>,
    moves: Vec<Isometry3<f32>>,
    positions: Vec<Point3<f32>>,
    normals: Vec<Vector3<f32>>,
}

impl Skinner {
    /// Sorts an avatar's vertices into batches.
    pub fn new(avatar: &Avatar) -> Self {
        let mut groups = BTreeMap::<_, Vec<u32>>::new();
        for (vertex, binding) in avatar.skin.iter().enumerate() {
            groups.entry(batch_key(binding)).or_default().push(vertex as u32);
        }
        let batches = groups.into_iter().map(|((method, bones), vertices)| {
            Batch::new(avatar, method, bones.into_iter().flatten().collect(), &vertices)
        });
        Self {
            rig: avatar.without_mesh(),
            batches: batches.collect(),
            moves: Vec::new(),
            positions: avatar.mesh.positions.clone(),
            normals: vec![Vector3::z(); avatar.mesh.positions.len()],
        }
    }

    /// The vertices' positions and unit normals in a pose.
    pub fn skin(&mut self, pose: &Pose) -> (&[Point3<f32>], &[Vector3<f32>]) {
        world_from_rests(&self.rig, pose, &mut self.moves);
        let mut out = methods::Output { positions: &mut self.positions, normals: &mut self.normals };
        for batch in &self.batches {
            let moves = |slot: usize| &self.moves[usize::from(batch.bones[slot])];
            let packets = &batch.packets;
            match (batch.method, batch.bones.len()) {
                (_, 0) => {}
                (_, 1) => methods::linear([0].map(moves), packets, &mut out),
                (Method::Linear, 2) => methods::linear([0, 1].map(moves), packets, &mut out),
                (Method::Linear, 3) => methods::linear([0, 1, 2].map(moves), packets, &mut out),
                (Method::Linear, _) => methods::linear([0, 1, 2, 3].map(moves), packets, &mut out),
                (Method::DualQuaternion, 2) => methods::dual_quaternion([0, 1].map(moves), packets, &mut out),
                (Method::DualQuaternion, 3) => methods::dual_quaternion([0, 1, 2].map(moves), packets, &mut out),
                (Method::DualQuaternion, _) => methods::dual_quaternion([0, 1, 2, 3].map(moves), packets, &mut out),
                (Method::Sdef, _) => methods::sdef([0, 1].map(moves), packets, &batch.pivots, &mut out),
            }
        }
        (&self.positions, &self.normals)
    }
}

/// The method and the bones that have weight, each once and in order.
fn batch_key(binding: &Binding) -> (Method, [Option<u16>; 4]) {
    let (method, slots) = match binding.blend {
        Blend::Linear => (Method::Linear, 4),
        Blend::DualQuaternion => (Method::DualQuaternion, 4),
        Blend::Sdef { .. } => (Method::Sdef, 2),
    };
    let mut bones = [None; 4];
    for slot in (0..slots).filter(|&slot| binding.weights[slot] > 0.0) {
        bones[slot] = Some(binding.bones[slot]).filter(|&bone| !bones.contains(&Some(bone)));
    }
    bones.sort_unstable();
    // With one bone, every method is the same rigid move.
    (if bones[2].is_none() { Method::Linear } else { method }, bones)
}

impl Batch {
    fn new(avatar: &Avatar, method: Method, bones: Vec<u16>, vertices: &[u32]) -> Self {
        let mut batch = Self { method, bones, packets: Vec::new(), pivots: Vec::new() };
        for chunk in vertices.chunks(LANES) {
            let vertices: [u32; LANES] = std::array::from_fn(|lane| chunk[lane.min(chunk.len() - 1)]);
            let indices = vertices.map(|vertex| vertex as usize);
            let bindings = indices.map(|vertex| &avatar.skin[vertex]);
            let weights = [0, 1, 2, 3].map(|slot| {
                let weight = |binding: &Binding| {
                    let shares = binding.bones.iter().zip(binding.weights);
                    shares.filter(|share| Some(share.0) == batch.bones.get(slot)).map(|share| share.1).sum::<f32>()
                };
                f32x4::from_array(bindings.map(weight))
            });
            let mut positions = Vectors::gather(indices.map(|vertex| avatar.mesh.positions[vertex].coords));
            if method == Method::Sdef {
                let points = bindings.map(|binding| sdef_points(binding, batch.bones[0]));
                let [centres, first, second] =
                    [0, 1, 2].map(|point| Vectors::gather(points.map(|points| points[point])));
                positions = positions - centres;
                batch.pivots.push([first, second]);
            }
            let normals = indices.map(|vertex| avatar.mesh.normals.get(vertex).copied().unwrap_or(Vector3::z()));
            batch.packets.push(Packet { vertices, positions, normals: Vectors::gather(normals), weights });
        }
        batch
    }
}

/// C, and Pₖ = C + (Rₖ − w₀R₀ − w₁R₁) / 2 for the batch's first and second bone.
fn sdef_points(binding: &Binding, first_bone: u16) -> [Vector3<f32>; 3] {
    let Blend::Sdef { centre, ends } = binding.blend else { return Default::default() };
    let mean = ends[0].coords * binding.weights[0] + ends[1].coords * binding.weights[1];
    let [first, second] = ends.map(|end| centre.coords + (end.coords - mean) / 2.0);
    if binding.bones[0] == first_bone { [centre.coords, first, second] } else { [centre.coords, second, first] }
}
