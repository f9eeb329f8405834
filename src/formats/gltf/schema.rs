//! The part of glTF's JSON that we read. What we do not use cannot make a file fail.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

/// An optional index. Early VRM exporters write −1 for none.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(from = "i64")]
pub struct Link(pub Option<usize>);

impl From<i64> for Link {
    fn from(index: i64) -> Self {
        Self(index.try_into().ok())
    }
}

/// The item that an index refers to.
pub fn item<'a, T>(items: &'a [T], index: usize, kind: &str) -> Result<&'a T> {
    items.get(index).with_context(|| format!("it refers to {kind} {index}, but has only {}", items.len()))
}

macro_rules! objects {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Debug, Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($(#[$attribute])* pub $field: $type,)* }
    )*};
}

objects! {
    Root {
        asset: Asset,
        scene: Link,
        scenes: Vec<Scene>,
        nodes: Vec<Node>,
        meshes: Vec<Mesh>,
        skins: Vec<Skin>,
        accessors: Vec<Accessor>,
        buffer_views: Vec<View>,
        buffers: Vec<Buffer>,
        materials: Vec<Value>,
        textures: Vec<Value>,
        images: Vec<Image>,
        extensions_required: Vec<String>,
        extensions: Value,
    }
    Asset {
        version: String,
        copyright: Option<String>,
    }
    Scene {
        nodes: Vec<usize>,
    }
    Node {
        name: Option<String>,
        children: Vec<usize>,
        matrix: Option<[f32; 16]>,
        translation: [f32; 3],
        rotation: Option<[f32; 4]>,
        scale: Option<[f32; 3]>,
        mesh: Link,
        skin: Link,
    }
    Mesh {
        primitives: Vec<Primitive>,
    }
    Primitive {
        attributes: HashMap<String, Link>,
        indices: Link,
        material: Link,
        mode: Option<u32>,
    }
    Skin {
        joints: Vec<usize>,
        inverse_bind_matrices: Link,
    }
    Accessor {
        buffer_view: Link,
        byte_offset: usize,
        component_type: u32,
        normalized: bool,
        count: usize,
        #[serde(rename = "type")]
        shape: String,
        sparse: Option<Sparse>,
    }
    Sparse {
        count: usize,
        indices: SparseList,
        values: SparseList,
    }
    SparseList {
        buffer_view: usize,
        byte_offset: usize,
        component_type: u32,
    }
    View {
        buffer: usize,
        byte_offset: usize,
        byte_length: usize,
        byte_stride: usize,
        extensions: ViewExtensions,
    }
    ViewExtensions {
        #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")]
        meshopt: Option<Meshopt>,
    }
    Meshopt {
        buffer: usize,
        byte_offset: usize,
        byte_length: usize,
        byte_stride: usize,
        count: usize,
        mode: String,
        filter: Option<String>,
    }
    Buffer {
        uri: Option<String>,
    }
    Image {
        name: Option<String>,
        uri: Option<String>,
        buffer_view: Link,
    }
}

/// glTF's codes for the types of components.
pub mod component {
    pub const I8: u32 = 5120;
    pub const U8: u32 = 5121;
    pub const I16: u32 = 5122;
    pub const U16: u32 = 5123;
    pub const U32: u32 = 5125;
    pub const F32: u32 = 5126;
}
