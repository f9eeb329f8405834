use base64::Engine;
use nalgebra::Point3;
use serde_json::{Value, json};

use super::*;
use crate::animate::{Humanoid, Skinner, mmd};
use crate::avatar::Binding;
use crate::body::Bone;
use crate::motion::Pose;

fn embed<T: bytemuck::Pod>(values: &[T]) -> Value {
    json!({ "uri": format!("data:;base64,{}", base64::engine::general_purpose::STANDARD.encode(bytemuck::cast_slice(values))) })
}

/// A skinned square in centimetres, as a strip of quantised, meshopt-packed vertices, one of them
/// replaced sparsely. It was bound a metre below where its bone now rests.
fn square() -> Value {
    let packed =
        meshopt::encode_vertex_buffer(&[[0_i16, 0, 0, 0], [100, 0, 0, 0], [0, 100, 0, 0], [7, 7, 7, 0]]).unwrap();
    let packing = json!({ "buffer": 0, "byteLength": packed.len(), "byteStride": 8, "count": 4, "mode": "ATTRIBUTES" });
    json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0, 2] }],
        "nodes": [
            { "scale": [0.01, 0.01, 0.01], "children": [1] },
            { "name": "bone", "translation": [0, 100, 0], "rotation": [0, 0, 0, 1], "mesh": -1 },
            { "mesh": 0, "skin": 0, "translation": [9, 9, 9] },
        ],
        "skins": [{ "joints": [1] }],
        "meshes": [{ "primitives": [{ "mode": 5, "material": 0, "attributes": { "POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2, "TEXCOORD_0": 2 } }] }],
        "materials": [{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0, "extensions": { "KHR_texture_transform": { "scale": [0.5, 1], "offset": [0, 0.25] } } } } }],
        "textures": [{ "extensions": { "EXT_texture_webp": { "source": 0 } } }],
        "images": [{ "uri": "my%20skin.webp" }],
        "accessors": [
            { "bufferView": 0, "componentType": 5122, "count": 4, "type": "VEC3",
              "sparse": { "count": 1, "indices": { "bufferView": 1, "componentType": 5123 }, "values": { "bufferView": 1, "byteOffset": 2 } } },
            { "componentType": 5121, "count": 4, "type": "VEC4" },
            { "bufferView": 2, "componentType": 5121, "normalized": true, "count": 4, "type": "VEC4" },
        ],
        "bufferViews": [
            { "buffer": 3, "byteLength": 32, "byteStride": 8, "extensions": { "EXT_meshopt_compression": packing } },
            { "buffer": 1, "byteLength": 8 },
            { "buffer": 2, "byteLength": 16 },
        ],
        "buffers": [embed(&packed), embed(&[3_i16, 100, 100, 0]), embed(&[255_u32; 4]), {}],
    })
}

fn load(json: &Value) -> Result<Avatar> {
    let folder = tempfile::tempdir()?;
    image::RgbImage::new(2, 2).save(folder.path().join("my skin.webp"))?;
    std::fs::write(folder.path().join("a.gltf"), format!("\u{feff}{json}"))?;
    read(&folder.path().join("a.gltf"))?.context("no rig")
}

fn with(pointer: &str, value: Value) -> Value {
    let mut json = square();
    *json.pointer_mut(pointer).unwrap() = value;
    json
}

#[test]
fn a_packed_quantised_sparse_strip_rests_where_its_bone_does() {
    let avatar = load(&square()).unwrap();
    for (found, expected) in
        avatar.mesh.positions.iter().zip([[0.0, 0.0, 1.0], [1.0, 0.0, 1.0], [0.0, 0.0, 2.0], [1.0, 0.0, 2.0]])
    {
        assert!((found - Point3::from(expected)).norm() < 1e-5, "{found}");
    }
    assert!(avatar.mesh.normals.iter().all(|normal| normal.y < -0.999));
    assert_eq!((avatar.mesh.triangles.len(), avatar.mesh.uvs[0], avatar.skin[3]), (2, [0.5, 0.25], Binding::rigid(1)));
    assert!(avatar.mesh.parts[0].material.texture.is_some());
}

#[test]
fn a_missing_texture_or_one_that_is_no_image_is_left_out() {
    for name in ["gone.png", "a.gltf"] {
        assert_eq!(load(&with("/images/0/uri", name.into())).unwrap().mesh.parts[0].material.texture, None);
    }
}

#[test]
fn absurd_files_are_refused_with_the_cause() {
    let chain = (0..2000).map(|node| json!({ "children": Vec::from_iter(match node { 0 => Some(1999), 1 | 2 => None, 3 => Some(1), _ => Some(node - 1) }) })).collect();
    let huge = json!(1_u64 << 40);
    for (pointer, value, cause) in [
        ("/nodes/0/children", json!([1, 0]), "cycle"),
        ("/nodes/0/children", json!([1, 1]), "two parents"),
        ("/nodes/1/translation/0", json!(1e38), "absurdly large"),
        ("/accessors/0/count", huge.clone(), "past the end"),
        ("/accessors/1/count", huge.clone(), "limit"),
        ("/bufferViews/0/extensions/EXT_meshopt_compression/count", huge, "limit"),
        ("/buffers/1/uri", json!("../other.bin"), "outside its folder"),
        ("/nodes", chain, "limit of 1000"),
        ("/skins/0/joints/0", json!(9), "node 9"),
        ("/asset/version", json!("1.0"), "not glTF 2.0"),
    ] {
        let error = format!("{:#}", load(&with(pointer, value)).unwrap_err());
        assert!(error.contains("a.gltf") && error.contains(cause), "{error}");
    }
}

#[test]
fn no_value_in_any_place_makes_a_panic() {
    fn pointers(json: &Value, here: String, all: &mut Vec<String>) {
        match json {
            Value::Object(members) => {
                members.iter().for_each(|(key, member)| pointers(member, format!("{here}/{key}"), all))
            }
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(at, item)| pointers(item, format!("{here}/{at}"), all))
            }
            _ => {}
        }
        all.push(here);
    }
    let mut all = Vec::new();
    pointers(&square(), String::new(), &mut all);
    let values = json!([0, 1, 2, 3, -1, 5126, u64::MAX, i64::MAX, 1e38, [], {}, "MAT4"]);
    for (pointer, value) in
        all.iter().flat_map(|pointer| values.as_array().unwrap().iter().map(move |value| (pointer, value)))
    {
        if let Ok(avatar) = load(&with(pointer, value.clone())) {
            assert!(
                Skinner::new(&avatar).skin(&Pose::default()).0.iter().all(|point| point.coords.sum().is_finite()),
                "{pointer}"
            );
        }
    }
}

/// An A-posed rig with bone axes of its own, and the square on its left hand.
fn character() -> Avatar {
    let mut avatar = Avatar { mesh: load(&square()).unwrap().mesh, ..mmd::rig() };
    avatar.skin = vec![Binding::rigid(avatar.humanoid[Bone::LeftHand].unwrap() as u16); 4];
    for (index, bone) in avatar.bones.iter_mut().enumerate() {
        bone.avatar_from_bone.rotation = UnitQuaternion::from_euler_angles(index as f32, 1.0, 2.0);
    }
    avatar
}

#[test]
fn a_glb_reads_back_as_it_was_and_a_vrm_in_its_t_pose() {
    let (avatar, folder) = (character(), tempfile::tempdir().unwrap());
    let (humanoid, mut t_pose) = (Humanoid::new(&avatar).unwrap(), Pose::default());
    humanoid.to_pose(&humanoid.standing(), &mut t_pose);
    for (name, pose) in [("a.GLB", Pose::default()), ("a.vrm", t_pose)] {
        let path = folder.path().join(name);
        write(&path, &avatar, None).unwrap();
        let back = read(&path).unwrap().unwrap();
        let expected = Skinner::new(&avatar).skin(&pose).0.to_vec();
        assert!(
            back.mesh.positions.iter().zip(expected).all(|(found, expected)| (found - expected).norm() < 1e-4),
            "{name}"
        );
        assert_eq!(back.humanoid[Bone::LeftHand].is_some(), name == "a.vrm");
        assert!(back.mesh.parts[0].material.texture.as_ref().unwrap().bytes.starts_with(b"\x89PNG"));

        let whole = std::fs::read(&path).unwrap();
        for length in [0, 3, 11, 12, 20, whole.len() / 2, whole.len() - 1] {
            std::fs::write(&path, &whole[..length]).unwrap();
            assert!(read(&path).is_err());
        }
    }
}

#[test]
fn a_vrm_0_turns_round_and_keeps_its_terms() {
    let mut json = square();
    let meta = json!({ "author": "Ada", "allowedUserName": "Everyone", "licenseName": "Redistribution_Prohibited" });
    json["extensions"] =
        json!({ "VRM": { "meta": meta, "humanoid": { "humanBones": [{ "bone": "hips", "node": 1 }] } } });
    let avatar = load(&json).unwrap();
    assert!(avatar.mesh.positions[1].x < -0.99 && avatar.bones[1].avatar_from_bone.rotation.angle() < 1e-3);
    assert_eq!(avatar.humanoid[Bone::Hips], Some(1));
    let meta = vrm::meta(&avatar);
    assert_eq!(
        json!([meta["authors"], meta["avatarPermission"], meta["allowRedistribution"]]),
        json!([["Ada"], "everyone", false])
    );
}
