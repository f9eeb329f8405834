//! The avatar, in the form that the page skins and draws.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use anyhow::Result;
use axum::Json;
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Desk;
use super::call::{Nothing, Refusal};
use crate::animate::bone_names;
use crate::avatar::{Alpha, Avatar, Node, Part, srgb_from_linear};
use crate::body::Joint;
use crate::formats::texture::png_or_jpeg;

/// The page does not blend, so a translucent surface has holes where its alpha is below this.
const BLEND_CUTOFF: f32 = 0.5;

/// Numbers the avatars, so that the page can tell when it needs a new one. Numbers are random,
/// since a page may outlive the program.
#[derive(Default)]
pub struct Revision {
    avatar: Weak<Avatar>,
    number: u32,
}

impl Revision {
    pub fn of(&mut self, avatar: &Arc<Avatar>) -> u32 {
        if self.avatar.as_ptr() != Arc::as_ptr(avatar) {
            *self = Self { avatar: Arc::downgrade(avatar), number: fastrand::u32(..) };
        }
        self.number
    }
}

/// The avatar's bones and materials, and how the dancer's joints are joined.
pub fn describe(desk: &Desk, _: Nothing) -> Result<Json<Value>> {
    let avatar = desk.engine.avatar();
    let bones = avatar.bones.iter().zip(bone_names(&avatar)).enumerate().map(|(index, (bone, name))| {
        let is_part = avatar.humanoid.0.contains(&Some(index));
        json!({ "name": name, "parent": bone.parent, "position": bone.position(), "humanoid": is_part })
    });
    let mut first_users = HashMap::new();
    let describe_part = |(index, Part { triangles, material }): (usize, &Part)| {
        let cutoff = match material.alpha {
            Alpha::Opaque => 0.0,
            Alpha::Mask(cutoff) => cutoff,
            Alpha::Blend => BLEND_CUTOFF,
        };
        // Parts that share a texture name the first of them, so that it is fetched once.
        let texture = material.texture.as_ref().filter(|_| !avatar.mesh.uvs.is_empty());
        let texture = texture.map(|texture| *first_users.entry(Arc::as_ptr(texture)).or_insert(index));
        let colour = srgb_from_linear(material.colour);
        json!({ "triangles": triangles, "colour": colour, "cutoff": cutoff, "texture": texture })
    };
    let joints = Joint::ALL.into_iter().filter_map(|joint| Some((joint.name().into(), joint.parent()?.name().into())));
    let points = avatar.mesh.positions.iter().copied().chain(avatar.bones.iter().map(Node::position));
    Ok(Json(json!({
        "revision": desk.revision.lock().of(&avatar),
        "name": avatar.name,
        "height": points.map(|point| point.z).fold(0.0, f32::max),
        "bones": bones.collect::<Value>(),
        "vertices": avatar.mesh.positions.len(),
        "parts": avatar.mesh.parts.iter().enumerate().map(describe_part).collect::<Value>(),
        "joint_parents": joints.collect::<Map<_, _>>(),
    })))
}

/// Each vertex's position, normal, UV, RGBA, four bones and four weights as `f32`, and then each
/// triangle's corners as `u32`, all little-endian.
pub fn mesh(desk: &Desk, _: Nothing) -> Result<Vec<u8>> {
    let (avatar, mut bytes) = (desk.engine.avatar(), Vec::new());
    let mesh = &avatar.mesh;
    for (vertex, ((position, normal), binding)) in
        mesh.positions.iter().zip(&mesh.normals).zip(&avatar.skin).enumerate()
    {
        let uv = mesh.uvs.get(vertex).copied().unwrap_or_default();
        let colour = mesh.colours.get(vertex).map_or([1.0; 4], |colour| colour.map(|byte| f32::from(byte) / 255.0));
        let bones = binding.bones.map(f32::from);
        let numbers = [position.coords.as_slice(), normal.as_slice(), &uv, &colour, &bones, &binding.weights];
        bytes.extend(numbers.into_iter().flatten().flat_map(|number| number.to_le_bytes()));
    }
    bytes.extend(mesh.triangles.as_flattened().iter().flat_map(|corner| corner.to_le_bytes()));
    Ok(bytes)
}

#[derive(Deserialize)]
pub struct Which {
    part: usize,
}

pub fn texture(desk: &Desk, Which { part }: Which) -> Result<impl IntoResponse + use<>> {
    let avatar = desk.engine.avatar();
    let texture = avatar.mesh.parts.get(part).and_then(|part| part.material.texture.as_ref());
    let (bytes, kind) = png_or_jpeg(texture.ok_or_else(|| Refusal::Missing(format!("texture of part {part}")))?)?;
    Ok(([("content-type", kind)], bytes.into_owned()))
}
