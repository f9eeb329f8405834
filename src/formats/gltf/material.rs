//! Reading materials: their base colour, its texture and how the texture is placed.

use std::sync::Arc;

use anyhow::{Context, Result};
use nalgebra::Matrix3;
use serde::Deserialize;
use serde_json::Value;

use super::document::{Document, embedded, unescape};
use super::schema::item;
use crate::avatar::{Alpha, Material, Texture};
use crate::formats::texture::{self, Textures};

/// A material, and how it uses a primitive's texture coordinates.
pub struct Look {
    pub material: Material,
    /// Which of the sets of coordinates.
    pub uv_set: u64,
    pub uv_transform: Matrix3<f32>,
}

pub fn read(document: &Document, textures: &mut Textures<usize>, index: Option<usize>) -> Result<Look> {
    let json = index.map_or(Ok(&Value::Null), |index| item(&document.root.materials, index, "material"))?;
    let (colour, texture) = match json["extensions"].get("KHR_materials_pbrSpecularGlossiness") {
        Some(old) => (&old["diffuseFactor"], &old["diffuseTexture"]),
        None => (&json["pbrMetallicRoughness"]["baseColorFactor"], &json["pbrMetallicRoughness"]["baseColorTexture"]),
    };
    let material = Material {
        name: json["name"].as_str().unwrap_or_default().into(),
        colour: or(colour, [1.0; 4]),
        texture: texture["index"].as_u64().and_then(|index| load(document, textures, index as usize)),
        alpha: match json["alphaMode"].as_str() {
            Some("MASK") => Alpha::Mask(or(&json["alphaCutoff"], 0.5)),
            Some("BLEND") => Alpha::Blend,
            _ => Alpha::Opaque,
        },
        double_sided: or(&json["doubleSided"], false),
    };
    let placing = &texture["extensions"]["KHR_texture_transform"];
    let uv_transform = Matrix3::new_translation(&or(&placing["offset"], [0.0; 2]).into())
        * Matrix3::new_rotation(-or(&placing["rotation"], 0.0_f32))
        * Matrix3::new_nonuniform_scaling(&nalgebra::Vector2::from(or(&placing["scale"], [1.0; 2])));
    Ok(Look { material, uv_set: or(&placing["texCoord"], or(&texture["texCoord"], 0)), uv_transform })
}

fn or<'a, T: Deserialize<'a>>(json: &'a Value, default: T) -> T {
    T::deserialize(json).unwrap_or(default)
}

fn load(document: &Document, textures: &mut Textures<usize>, index: usize) -> Option<Arc<Texture>> {
    let json = document.root.textures.get(index).unwrap_or(&Value::Null);
    let source = or(&json["source"], or(&json["extensions"]["EXT_texture_webp"]["source"], usize::MAX));
    textures.get(source, || {
        let image = document
            .root
            .images
            .get(source)
            .with_context(|| format!("texture {index} has no PNG, JPEG or WebP image"))?;
        let name = image.name.clone().unwrap_or_else(|| format!("image {source}"));
        let texture = match &image.uri {
            None => {
                Texture { name, bytes: document.view(image.buffer_view.0.context("an image has no data")?)?.to_vec() }
            }
            Some(uri) => match embedded(uri) {
                Some(bytes) => Texture { name, bytes: bytes? },
                None => texture::read(document.path, &unescape(uri))?,
            },
        };
        document.spend(texture.bytes.len())?;
        Ok(texture)
    })
}
