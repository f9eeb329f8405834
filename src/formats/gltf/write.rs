//! Writing an avatar as GLB or VRM 1.0. glTF skins by linear blending alone, so every vertex does.

use std::collections::hash_map::{Entry, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::builder::{Builder, INDICES, VERTICES, append, matrix, vector};
use super::schema::component::{F32, U16, U32};
use super::{animation, vrm};
use crate::animate::{Humanoid, world_from_bones};
use crate::avatar::{Alpha, Avatar, Binding, Material, Mesh, Part, Texture, linear_from_srgb};
use crate::body::Bone;
use crate::formats::{file, texture};
use crate::motion::{Motion, Pose};

/// Whether the avatar can be written under this name; for asking before long work.
pub fn check(path: &Path, avatar: &Avatar) -> Result<()> {
    let check = || {
        ensure!(!avatar.bones.is_empty(), "{} has no bones", avatar.name);
        match file::extension(path).as_str() {
            "glb" => {}
            "vrm" | "vrma" => {
                Humanoid::new(avatar)?;
                for bone in [Bone::Spine, Bone::Head] {
                    ensure!(
                        avatar.humanoid[bone].is_some(),
                        "VRM needs a {} bone, which {} lacks",
                        bone.name(),
                        avatar.name
                    );
                }
            }
            _ => bail!("its name must end in .glb, .vrm or .vrma"),
        }
        Ok(())
    };
    check().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes, by extension, the skinned avatar with any motion (.glb), the avatar alone in its T pose
/// (.vrm), or the motion alone (.vrma).
pub fn write(path: &Path, avatar: &Avatar, motion: Option<&Motion>) -> Result<()> {
    check(path, avatar)?;
    let motion = motion.filter(|motion| !motion.poses.is_empty());
    file::write(path, |writer| {
        let mut builder = Builder::new();
        let mut pose = Pose::default();
        match file::extension(path).as_str() {
            "vrma" => animation::on_humanoid(&mut builder, avatar, motion)?,
            "vrm" => {
                let humanoid = Humanoid::new(avatar)?;
                humanoid.to_pose(&humanoid.standing(), &mut pose);
                model(&mut builder, avatar, &vrm::parents(avatar), &pose)?;
                let bones = vrm::humanoid(&avatar.humanoid);
                builder
                    .extend(vrm::MODEL, json!({ "specVersion": "1.0", "meta": vrm::meta(avatar), "humanoid": bones }));
            }
            _ => {
                model(&mut builder, avatar, &avatar.bones.iter().map(|bone| bone.parent).collect::<Vec<_>>(), &pose)?;
                motion.inspect(|motion| animation::on_bones(&mut builder, avatar, motion));
            }
        }
        builder.finish(writer)
    })
}

/// Adds the bones, resting in `pose`, and the skinned mesh.
fn model(builder: &mut Builder, avatar: &Avatar, parents: &[Option<usize>], pose: &Pose) -> Result<()> {
    let mut frames = Vec::new();
    world_from_bones(avatar, pose, &mut frames);
    builder.tree(avatar.bones.iter().map(|bone| bone.name.as_str()), parents, &frames);
    let authors = avatar.terms.get("authors").and_then(Value::as_array).into_iter().flatten();
    let credits: Vec<_> =
        avatar.terms.get(vrm::COPYRIGHT).into_iter().chain(authors).filter_map(Value::as_str).collect();
    if !credits.is_empty() {
        builder.json["asset"]["copyright"] = credits.join("; ").into();
    }
    let mesh = &avatar.mesh;
    if mesh.triangles.is_empty() {
        return Ok(());
    }

    let whole = [Part { triangles: 0..mesh.triangles.len(), material: Material::default() }];
    let (mut textures, mut primitives) = (HashMap::new(), Vec::new());
    let mut numbers = vec![None; mesh.positions.len()];
    for part in
        if mesh.parts.is_empty() { &whole[..] } else { &mesh.parts }.iter().filter(|part| !part.triangles.is_empty())
    {
        // Importers copy a primitive's whole vertex list, so each gets only its own vertices.
        let mut vertices = Vec::new();
        let indices = mesh.triangles[part.triangles.clone()].as_flattened().iter().map(|&vertex| {
            [*numbers[vertex as usize].get_or_insert_with(|| {
                vertices.push(vertex as usize);
                vertices.len() as u32 - 1
            })]
        });
        let indices = builder.accessor(&indices.collect::<Vec<_>>(), U32, INDICES);
        vertices.iter().for_each(|&vertex| numbers[vertex] = None);
        let material = material(builder, &part.material, mesh, &mut textures)?;
        primitives.push(
            json!({ "attributes": attributes(builder, avatar, &vertices), "indices": indices, "material": material }),
        );
    }
    let mesh = builder.push("meshes", json!({ "name": avatar.name, "primitives": primitives }));
    let inverses: Vec<_> = avatar.bones.iter().map(|bone| matrix(&bone.avatar_from_bone.inverse())).collect();
    let inverses = builder.accessor(&inverses, F32, None);
    let skin = builder
        .push("skins", json!({ "joints": Vec::from_iter(0..avatar.bones.len()), "inverseBindMatrices": inverses }));
    // Players find an animation's targets by name, so the mesh's node must not share a bone's.
    let node = builder.push("nodes", json!({ "name": format!("{} mesh", avatar.name), "mesh": mesh, "skin": skin }));
    append(&mut builder.json["scenes"][0]["nodes"], node.into());
    Ok(())
}

fn attributes(builder: &mut Builder, avatar: &Avatar, vertices: &[usize]) -> Value {
    fn pick<T, U>(list: &[T], vertices: &[usize], convert: impl Fn(&T) -> U) -> Vec<U> {
        vertices.iter().filter_map(|&vertex| list.get(vertex)).map(convert).collect()
    }
    let mesh = &avatar.mesh;
    let (joints, weights): (Vec<_>, Vec<_>) = pick(&avatar.skin, vertices, influences).into_iter().unzip();
    let mut attributes = json!({
        "POSITION": builder.bounded(&pick(&mesh.positions, vertices, |point| vector(&point.coords)), VERTICES),
        "JOINTS_0": builder.accessor(&joints, U16, VERTICES),
        "WEIGHTS_0": builder.accessor(&weights, F32, VERTICES),
    });
    if !mesh.normals.is_empty() {
        attributes["NORMAL"] = builder.accessor(&pick(&mesh.normals, vertices, vector), F32, VERTICES).into();
    }
    if !mesh.uvs.is_empty() {
        attributes["TEXCOORD_0"] = builder.accessor(&pick(&mesh.uvs, vertices, |uv| *uv), F32, VERTICES).into();
    }
    if !mesh.colours.is_empty() {
        let colours = pick(&mesh.colours, vertices, |colour| linear_from_srgb(*colour));
        attributes["COLOR_0"] = builder.accessor(&colours, F32, VERTICES).into();
    }
    attributes
}

/// Joints and weights as glTF demands them: no joint twice, joint 0 where there is no weight, and a sum of 1.
fn influences(binding: &Binding) -> ([u16; 4], [f32; 4]) {
    let (mut joints, mut weights, mut used) = ([0; 4], [0.0; 4], 0);
    let total: f32 = binding.weights.iter().sum();
    for (bone, weight) in binding.bones.into_iter().zip(binding.weights).filter(|share| share.1 > 0.0) {
        let slot = joints[..used].iter().position(|&joint| joint == bone).unwrap_or(used);
        joints[slot] = bone;
        weights[slot] += weight / total;
        used = used.max(slot + 1);
    }
    (joints, weights)
}

fn material(
    builder: &mut Builder,
    material: &Material,
    mesh: &Mesh,
    textures: &mut HashMap<*const Texture, usize>,
) -> Result<usize> {
    let colour = material.colour.map(|channel| channel.clamp(0.0, 1.0));
    let mut surface = json!({ "baseColorFactor": colour, "metallicFactor": 0.0, "roughnessFactor": 0.8 });
    if let Some(texture) = material.texture.as_ref().filter(|_| !mesh.uvs.is_empty()) {
        let index = match textures.entry(Arc::as_ptr(texture)) {
            Entry::Occupied(written) => *written.get(),
            Entry::Vacant(new) => {
                let (bytes, kind) = texture::png_or_jpeg(texture)?;
                let view = builder.view(&bytes, None);
                let image = builder.push("images", json!({ "bufferView": view, "mimeType": kind }));
                *new.insert(builder.push("textures", json!({ "source": image })))
            }
        };
        surface["baseColorTexture"] = json!({ "index": index });
    }
    let mut json =
        json!({ "name": material.name, "pbrMetallicRoughness": surface, "doubleSided": material.double_sided });
    match material.alpha {
        Alpha::Opaque => {}
        Alpha::Mask(cutoff) => (json["alphaMode"], json["alphaCutoff"]) = ("MASK".into(), cutoff.max(0.0).into()),
        Alpha::Blend => json["alphaMode"] = "BLEND".into(),
    }
    Ok(builder.push("materials", json))
}
