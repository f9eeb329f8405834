//! From a rig and its mesh to a skinned avatar.

use nalgebra::{Point3, Rotation3, Similarity3, Translation3, UnitQuaternion, Vector3};

use super::points::bounds;
use super::weights::{self, Limb};
use super::{Rig, humanoid, line, topology};
use crate::avatar::{Avatar, Binding, Blend, Mesh, Node};
use crate::body::{Bone, Dancer, PerBone};

/// A character whose size is in this range is taken to be in metres already.
const METRES: std::ops::Range<f32> = 0.5..2.5;
/// The bones that begin at an elbow or a knee.
const HINGES: [Bone; 4] = [Bone::LeftLowerArm, Bone::RightLowerArm, Bone::LeftLowerLeg, Bone::RightLowerLeg];
/// SDEF mixes two bones, so it takes only vertices that are this much theirs.
const SDEF_SHARE: f32 = 0.99;

impl Rig {
    /// The move that stands the mesh on the floor, facing −Y, at a size in metres.
    pub fn avatar_from_mesh(&self, mesh: &Mesh) -> Similarity3<f32> {
        let roles = humanoid::roles(&self.joints);
        let hips =
            roles.map(|roles| [Bone::LeftUpperLeg, Bone::RightUpperLeg].map(|bone| self.joints[roles[bone]].position));
        let left = hips.map_or(Vector3::x(), |[left, right]| left - right);
        let back = [left, Vector3::x(), Vector3::y()].iter().find_map(|left| self.up.cross(left).try_normalize(0.0));
        let back = back.unwrap_or_default();
        let turn = Rotation3::from_basis_unchecked(&[back.cross(&self.up), back, self.up]).inverse();
        let (low, high) =
            bounds(mesh.triangles.as_flattened().iter().map(|&vertex| turn * mesh.positions[vertex as usize]));
        let size = if roles.is_some() { high.z - low.z } else { (high - low).max() };
        let scale = if METRES.contains(&size) { 1.0 } else { Dancer::ASSUMED_HEIGHT as f32 / size };
        let root = turn * self.joints[0].position;
        let shift = Translation3::from(Vector3::new(root.x, root.y, low.z) * -scale);
        Similarity3::from_parts(shift, UnitQuaternion::from_rotation_matrix(&turn), scale)
    }

    /// Skins the mesh that the rig was extracted from, and brings both into avatar space.
    ///
    /// No bone is rotated at rest. A humanoid's bones have their VRM names.
    pub fn avatar(&self, mesh: &Mesh, name: &str) -> Avatar {
        let roles = humanoid::roles(&self.joints);
        let mut outward = mesh.clone();
        topology::face_outward(&mut outward, &self.solid);
        let mut skin = weights::bind(&outward, &self.solid, &self.limbs(roles.as_ref()), self.influences);
        let (mut mesh, place) = (outward, self.avatar_from_mesh(mesh));
        mesh.positions.iter_mut().for_each(|position| *position = place * *position);
        mesh.normals.iter_mut().for_each(|normal| *normal = place.isometry.rotation * *normal);

        let node = |joint: &super::Joint| Node::new(&joint.name, joint.parent, place * joint.position);
        let mut bones: Vec<_> = self.joints.iter().map(node).collect();
        if let Some(roles) = &roles {
            roles.iter().for_each(|(bone, &joint)| bones[joint].name = bone.name().into());
            for lower in HINGES {
                // In `Bone`, the bones of a limb follow each other.
                let limb = [lower as usize - 1, lower as usize, lower as usize + 1].map(|bone| roles.0[bone]);
                let joints = limb.map(|joint| place * self.joints[joint].position);
                make_spherical(&mut skin, &mesh.positions, [limb[0] as u16, limb[1] as u16], joints);
            }
        }
        let humanoid = PerBone::from_fn(|bone| roles.map(|roles| roles[bone]));
        Avatar { name: name.into(), mesh, bones, skin, humanoid, ..Avatar::default() }
    }

    /// Each bone's cores in cell space: the segments to its children.
    fn limbs(&self, roles: Option<&PerBone<usize>>) -> Vec<Limb> {
        let points: Vec<_> = self.joints.iter().map(|joint| self.solid.cell_point(&joint.position)).collect();
        let mut limbs: Vec<_> =
            self.joints.iter().map(|joint| Limb { parent: joint.parent, cores: Vec::new() }).collect();
        for (joint, point) in self.joints.iter().zip(&points) {
            // The root holds on to its own place, so that even a lone joint has a core.
            let owner = joint.parent.unwrap_or(0);
            limbs[owner].cores.push([points[owner], *point]);
        }
        if let Some(roles) = roles {
            for (bone, core) in humanoid::flanks(&PerBone::from_fn(|bone| points[roles[bone]])) {
                limbs[roles[bone]].cores.push(core);
            }
        }
        limbs
    }
}

/// Gives SDEF to the vertices that two bones share at a hinge. R0 and R1 lie on the bones, as far
/// from the hinge as the blend reaches, and a vertex's C is its foot on the line between them.
fn make_spherical(
    skin: &mut [Binding],
    positions: &[Point3<f32>],
    pair: [u16; 2],
    [top, hinge, end]: [Point3<f32>; 3],
) {
    let shared = |binding: &Binding| {
        let [first, second, ..] = binding.weights;
        pair.iter().all(|bone| binding.bones[..2].contains(bone)) && second > 0.0 && first + second > SDEF_SHARE
    };
    let mut zone: Vec<_> = skin.iter_mut().zip(positions).filter(|(binding, _)| shared(binding)).collect();
    let ends = [top, end].map(|far| {
        let feet = zone.iter().map(|(_, position)| line::nearest_on(&[hinge, far], position));
        feet.max_by(|a, b| (a - hinge).norm().total_cmp(&(b - hinge).norm())).unwrap_or(hinge)
    });
    for (binding, position) in &mut zone {
        let upper =
            binding.weights[usize::from(binding.bones[0] != pair[0])] / (binding.weights[0] + binding.weights[1]);
        let blend = Blend::Sdef { centre: line::nearest_on(&ends, position), ends };
        **binding = Binding { bones: [pair[0], pair[1], 0, 0], weights: [upper, 1.0 - upper, 0.0, 0.0], blend };
    }
}
