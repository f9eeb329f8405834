//! Putting a GLB file together.

use std::io::Write;

use anyhow::{Result, ensure};
use bytemuck::Pod;
use nalgebra::{Isometry3, UnitQuaternion, Vector3};
use serde_json::{Value, json};

use super::ours_from_gltf;

/// What a buffer view is bound as.
pub const VERTICES: Option<u32> = Some(34962);
pub const INDICES: Option<u32> = Some(34963);

pub struct Builder {
    pub json: Value,
    binary: Vec<u8>,
}

impl Builder {
    pub fn new() -> Self {
        let asset = json!({ "version": "2.0", "generator": concat!("duetcap ", env!("CARGO_PKG_VERSION")) });
        Self { json: json!({ "asset": asset }), binary: Vec::new() }
    }

    /// Adds to a top-level list, and returns the index.
    pub fn push(&mut self, list: &str, item: Value) -> usize {
        append(&mut self.json[list], item)
    }

    pub fn view(&mut self, bytes: &[u8], target: Option<u32>) -> usize {
        let mut view = json!({ "buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len() });
        if let Some(target) = target {
            view["target"] = target.into();
        }
        self.binary.extend_from_slice(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    /// Adds an accessor of elements with `N` components of the type `component`.
    pub fn accessor<T: Pod, const N: usize>(
        &mut self,
        elements: &[[T; N]],
        component: u32,
        target: Option<u32>,
    ) -> usize {
        let shape = match N {
            1 => "SCALAR".to_owned(),
            16 => "MAT4".to_owned(),
            _ => format!("VEC{N}"),
        };
        let view = self.view(bytemuck::cast_slice(elements.as_flattened()), target);
        self.push(
            "accessors",
            json!({ "bufferView": view, "componentType": component, "count": elements.len(), "type": shape }),
        )
    }

    /// Adds an accessor with its bounds, as positions and times need.
    pub fn bounded<const N: usize>(&mut self, elements: &[[f32; N]], target: Option<u32>) -> usize {
        let index = self.accessor(elements, super::schema::component::F32, target);
        for (key, pick) in [("min", f32::min as fn(f32, f32) -> f32), ("max", f32::max)] {
            let bounds = (0..N).filter_map(|axis| elements.iter().map(|element| element[axis]).reduce(pick));
            self.json["accessors"][index][key] = bounds.collect();
        }
        index
    }

    /// Adds one node for each name and frame in the scene, and over them one root, whose index it returns.
    pub fn tree<'a>(
        &mut self,
        names: impl Iterator<Item = &'a str>,
        parents: &[Option<usize>],
        frames: &[Isometry3<f32>],
    ) -> usize {
        for ((name, parent), frame) in names.zip(parents).zip(frames) {
            let local = parent.map_or(*frame, |parent| frames[parent].inv_mul(frame));
            let (translation, rotation) = (vector(&local.translation.vector), rotation(&local.rotation));
            self.push("nodes", json!({ "name": name, "translation": translation, "rotation": rotation }));
        }
        let root = self.push("nodes", json!({ "name": "Armature" }));
        for (node, parent) in parents.iter().enumerate() {
            append(&mut self.json["nodes"][parent.unwrap_or(root)]["children"], node.into());
        }
        self.json["scene"] = self.push("scenes", json!({ "nodes": [root] })).into();
        root
    }

    pub fn extend(&mut self, name: &str, extension: Value) {
        self.push("extensionsUsed", name.into());
        self.json["extensions"][name] = extension;
    }

    pub fn finish(mut self, writer: impl Write) -> Result<()> {
        if !self.binary.is_empty() {
            self.push("buffers", json!({ "byteLength": self.binary.len() }));
        }
        let json = serde_json::to_vec(&self.json)?;
        // The header and the chunks' headers and padding take under 64 bytes.
        ensure!(u32::try_from(json.len() + self.binary.len() + 64).is_ok(), "it would pass GLB's limit of 4 GB");
        let header = gltf::binary::Header { magic: *b"glTF", version: 2, length: 0 };
        let bin = (!self.binary.is_empty()).then(|| self.binary.into());
        Ok(gltf::Glb { header, json: json.into(), bin }.to_writer(writer)?)
    }
}

/// Adds to a JSON list, making it if need be, since glTF forbids empty ones. Returns the index.
pub fn append(list: &mut Value, item: Value) -> usize {
    match list {
        Value::Array(items) => {
            items.push(item);
            items.len() - 1
        }
        _ => {
            *list = json!([item]);
            0
        }
    }
}

/// One of our vectors in glTF's axes.
pub fn vector(vector: &Vector3<f32>) -> [f32; 3] {
    [vector.x, vector.z, -vector.y]
}

/// One of our rotations in glTF's axes.
pub fn rotation(rotation: &UnitQuaternion<f32>) -> [f32; 4] {
    let unit = rotation.coords.normalize();
    let [x, y, z] = vector(&unit.xyz());
    [x, y, z, unit.w]
}

/// One of our transforms in glTF's axes, column by column.
pub fn matrix(rigid: &Isometry3<f32>) -> [f32; 16] {
    let turn = ours_from_gltf();
    bytemuck::cast((turn.inverse() * rigid * turn).to_matrix().data.0)
}
