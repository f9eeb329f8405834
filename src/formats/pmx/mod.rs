//! PMX, MikuMikuDance's model format: left-handed with Y up, facing −Z.

#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use mmd_anim_format::pmx::{PmxParsedBone, PmxParsedGeometry, PmxParsedModel, parse_pmx_model};
use nalgebra::{Point3, Vector3};

use super::file;
use super::gltf::COPYRIGHT;
use super::texture::{self, Textures};
use crate::animate::mmd::UNIT;
use crate::avatar::{Alpha, Avatar, Binding, Blend, Follower, Material, Mesh, Node, Part, linear_from_srgb};

/// Several times the largest models in circulation.
const LIMIT_MB: u64 = 512;

/// Reads a model in our axes and in metres, with its textures. Morphs and physics are left out.
pub fn read(path: &Path) -> Result<Avatar> {
    let bytes = file::read(path, LIMIT_MB)?;
    let load = || {
        let model = parse_pmx_model(&bytes).context("it is not a whole PMX model")?;
        let mut avatar = Avatar { mesh: mesh(&model, path)?, ..Avatar::default() };
        let numbers = add_bones(&model.skeleton.bones, &mut avatar)?;
        let bindings = (0..avatar.mesh.positions.len()).map(|vertex| binding(&model.geometry, vertex, &numbers));
        avatar.skin = bindings.collect::<Result<_>>()?;
        // The comment is where PMX authors put their credit and terms.
        if !model.metadata.comment.trim().is_empty() {
            avatar.terms.insert(COPYRIGHT.into(), model.metadata.comment.trim().into());
        }
        avatar.complete()?;
        anyhow::Ok(avatar)
    };
    load().with_context(|| format!("cannot read {}", path.display()))
}

/// Swapping two axes also changes the handedness.
fn direction(&[x, y, z]: &[f32; 3]) -> Vector3<f32> {
    Vector3::new(x, z, y)
}

fn point(xyz: &[f32; 3]) -> Point3<f32> {
    (direction(xyz) * UNIT).into()
}

fn mesh(model: &PmxParsedModel, path: &Path) -> Result<Mesh> {
    let geometry = &model.geometry;
    let mut mesh = Mesh {
        positions: geometry.positions.as_chunks().0.iter().map(point).collect(),
        normals: geometry.normals.as_chunks().0.iter().map(direction).collect(),
        uvs: geometry.uvs.as_chunks().0.to_vec(),
        ..Mesh::default()
    };
    let mut textures = Textures::new(path);
    let mut remaining = geometry.indices.as_chunks().0;
    for material in &model.materials {
        let count = usize::try_from(material.face_count).ok();
        let (triangles, rest) = count
            .and_then(|count| remaining.split_at_checked(count))
            .context("its materials claim more triangles than it has")?;
        remaining = rest;
        // Parts that only a morph reveals, such as blushes and tears, are clear at rest.
        if material.diffuse[3] <= 0.0 {
            continue;
        }
        let start = mesh.triangles.len();
        mesh.triangles.extend(triangles.iter().map(|&[a, b, c]| [a, c, b]));
        // MMD's colour is the ambient one plus the diffuse one under a default light of 0.6.
        let lit = |channel: usize| {
            material
                .ambient
                .get(channel)
                .map_or(material.diffuse[3], |ambient| ambient + 0.6 * material.diffuse[channel])
        };
        let name = &material.texture_path;
        let material = Material {
            name: material.name.clone(),
            colour: linear_from_srgb(std::array::from_fn(|channel| (lit(channel) * 255.0).round() as u8)),
            texture: if name.is_empty() { None } else { textures.get(name, || texture::read(path, name)) },
            alpha: if material.diffuse[3] < 1.0 { Alpha::Blend } else { Alpha::Mask(0.5) },
            double_sided: material.flags.double_sided,
        };
        mesh.parts.push(Part { triangles: start..mesh.triangles.len(), material });
    }
    Ok(mesh)
}

/// Adds the bones with parents and leaders first, and returns each one's new index.
fn add_bones(bones: &[PmxParsedBone], avatar: &mut Avatar) -> Result<Vec<u16>> {
    ensure!(bones.len() <= 1 << 16, "it has more than the limit of 65,536 bones");
    let link = |index: i32| usize::try_from(index).ok();
    let leader = |index: usize| {
        let append = bones[index]
            .append_transform
            .as_ref()
            .filter(|append| bones[index].flags.append_rotate && append.weight.is_normal())?;
        Some((link(append.parent_index).filter(|&leader| leader != index)?, append.weight))
    };
    let mut numbers = vec![None; bones.len()];
    for first in 0..bones.len() {
        let mut waiting = vec![first];
        while let Some(&index) = waiting.last().filter(|&&index| numbers[index].is_none()) {
            let bone = &bones[index];
            let needs = [link(bone.parent_index), leader(index).map(|(leader, _)| leader)];
            ensure!(
                needs.iter().flatten().all(|&need| need < bones.len()),
                "bone {} hangs from a bone that is not there",
                bone.name
            );
            if let Some(need) = needs.into_iter().flatten().find(|&need| numbers[need].is_none()) {
                ensure!(waiting.len() <= bones.len(), "its bones form a cycle, at {}", bone.name);
                waiting.push(need);
                continue;
            }
            let [parent, new_leader] = needs.map(|need| numbers[need?]);
            if let (Some(new_leader), Some((_, share))) = (new_leader, leader(index)) {
                avatar.followers.push(Follower { bone: avatar.bones.len(), leader: new_leader, share });
            }
            numbers[index] = Some(avatar.bones.len());
            avatar.bones.push(Node::new(&bone.name, parent, point(&bone.position)));
            waiting.pop();
        }
    }
    Ok(numbers.into_iter().flatten().map(|number| number as u16).collect())
}

fn binding(geometry: &PmxParsedGeometry, vertex: usize, numbers: &[u16]) -> Result<Binding> {
    let weights: [f32; 4] = geometry.skin_weights.as_chunks().0[vertex];
    ensure!(weights.iter().all(|weight| weight.is_finite()), "a weight of vertex {vertex} is not a number");
    let mut weights = weights.map(|weight| weight.max(0.0));
    if weights == [0.0; 4] {
        weights[0] = 1.0;
    }
    let mut bones = [0; 4];
    for slot in (0..4).filter(|&slot| weights[slot] > 0.0) {
        let bone = numbers.get(geometry.skin_indices[4 * vertex + slot] as usize);
        bones[slot] = *bone.with_context(|| format!("vertex {vertex} is bound to a bone that is not there"))?;
    }
    let (sdef, at) = (&geometry.sdef, |list: &[f32]| point(&list.as_chunks().0[vertex]));
    let blend = match (sdef.enabled[vertex] > 0.0, geometry.qdef.enabled[vertex] > 0.0) {
        (true, _) => Blend::Sdef { centre: at(&sdef.c), ends: [at(&sdef.r0), at(&sdef.r1)] },
        (_, true) => Blend::DualQuaternion,
        _ => Blend::Linear,
    };
    let total: f32 = weights.iter().sum();
    Ok(Binding { bones, weights: weights.map(|weight| weight / total), blend })
}
