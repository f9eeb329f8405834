//! Reading the tree of nodes as bones, and the meshes that hang from it.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use nalgebra::{Isometry3, Matrix3, Matrix4, Quaternion, Rotation3, UnitQuaternion, Vector3};

use super::accessor::List;
use super::document::Document;
use super::primitive::{self, Carrier};
use super::schema::{self, Root, item};
use super::{material, vrm};
use crate::avatar::{Avatar, Node};
use crate::body::PerBone;
use crate::formats::texture::Textures;

/// A node of the scene that is shown.
struct Placed {
    node: usize,
    parent: Option<usize>,
    scene_from_node: Matrix4<f32>,
}

/// The avatar in the file's coordinates. The mesh is brought into the pose that the nodes rest in,
/// which is what any viewer shows, and need not be the pose that it was bound in.
pub fn read(document: &Document, vrm: Option<&vrm::Description>) -> Result<Avatar> {
    let root = &document.root;
    let (placed, shown) = place(root)?;
    let humanoid = vrm.map(|vrm| vrm.nodes).unwrap_or_default();

    // The bones are the joints and what they hang from; a mere prop rides on its parent.
    let mut is_bone = vec![false; root.nodes.len()];
    for &node in root.skins.iter().flat_map(|skin| &skin.joints).chain(humanoid.0.iter().flatten()) {
        item(&root.nodes, node, "node")?;
        is_bone[node] = true;
    }
    for place in placed.iter().rev() {
        if let Some(parent) = place.parent {
            is_bone[parent] |= is_bone[place.node];
        }
    }
    let mut avatar = Avatar { rests_in_t_pose: vrm.is_some(), ..Avatar::default() };
    avatar.terms = vrm.map(|vrm| vrm.terms.clone()).unwrap_or_default();
    if let Some(copyright) = &root.asset.copyright {
        avatar.terms.entry(vrm::COPYRIGHT).or_insert(copyright.as_str().into());
    }
    let mut carriers = vec![Carrier { bone: 0, scene_from_mesh: Matrix4::identity() }; root.nodes.len()];
    for place in &placed {
        let parent = place.parent.map(|parent| carriers[parent].bone);
        let mut bone = parent.unwrap_or_default();
        if is_bone[place.node] {
            bone = avatar.bones.len().try_into().context("it has more than the limit of 65,536 bones")?;
            let name = root.nodes[place.node].name.clone().unwrap_or_else(|| format!("node_{}", place.node));
            avatar.bones.push(Node {
                name,
                parent: parent.map(usize::from),
                avatar_from_bone: rigid(&place.scene_from_node),
            });
        }
        carriers[place.node] = Carrier { bone, scene_from_mesh: place.scene_from_node };
    }
    avatar.humanoid = PerBone::from_fn(|bone| humanoid[bone].map(|node| carriers[node].bone.into()));

    let mut textures = Textures::new(document.path);
    let mut skins = HashMap::from([(None, Vec::new())]);
    for place in &placed[..shown] {
        let node = &root.nodes[place.node];
        let Some(mesh) = node.mesh.0 else { continue };
        if let Some(skin) = node.skin.0.filter(|&skin| !skins.contains_key(&Some(skin))) {
            skins.insert(Some(skin), joints(document, item(&root.skins, skin, "skin")?, &carriers)?);
        }
        for primitive in &item(&root.meshes, mesh, "mesh")?.primitives {
            // Even an empty primitive takes time, and nodes can repeat it without end.
            document.spend(1024)?;
            let look = material::read(document, &mut textures, primitive.material.0)?;
            primitive::append(document, primitive, look, &skins[&node.skin.0], &carriers[place.node], &mut avatar)
                .with_context(|| format!("mesh {mesh} is broken"))?;
        }
    }
    avatar.complete()?;
    Ok(avatar)
}

/// Every node, parents first, and how many of the first belong to the scene that is shown.
fn place(root: &Root) -> Result<(Vec<Placed>, usize)> {
    let mut parents = vec![None; root.nodes.len()];
    for (index, node) in root.nodes.iter().enumerate() {
        for &child in &node.children {
            item(&root.nodes, child, "node")?;
            ensure!(parents[child].replace(index).is_none(), "node {child} has two parents, or its bones form a cycle");
        }
    }
    let mut in_scene = vec![root.scenes.is_empty(); root.nodes.len()];
    for &node in root.scenes.get(root.scene.0.unwrap_or(0)).iter().flat_map(|scene| &scene.nodes) {
        item(&root.nodes, node, "node")?;
        in_scene[node] = true;
    }
    let (mut placed, mut shown) = (Vec::new(), 0);
    for wanted in [true, false] {
        shown = placed.len();
        let tops = (0..root.nodes.len()).rev().filter(|&node| parents[node].is_none() && in_scene[node] == wanted);
        let mut pending: Vec<_> = tops.map(|node| (node, Matrix4::identity())).collect();
        while let Some((node, scene_from_parent)) = pending.pop() {
            let scene_from_node = scene_from_parent * local(&root.nodes[node]);
            pending.extend(root.nodes[node].children.iter().rev().map(|&child| (child, scene_from_node)));
            placed.push(Placed { node, parent: parents[node], scene_from_node });
        }
    }
    ensure!(placed.len() == root.nodes.len(), "its bones form a cycle");
    Ok((placed, shown))
}

fn local(node: &schema::Node) -> Matrix4<f32> {
    if let Some(matrix) = &node.matrix {
        return Matrix4::from_column_slice(matrix);
    }
    let rotation = node.rotation.and_then(|xyzw| UnitQuaternion::try_new(Quaternion::from(xyzw), f32::EPSILON));
    let scale = Vector3::from(node.scale.unwrap_or([1.0; 3]));
    Isometry3::from_parts(node.translation.into(), rotation.unwrap_or_default())
        .to_matrix()
        .prepend_nonuniform_scaling(&scale)
}

/// The transform without its scale, shear or mirroring.
fn rigid(matrix: &Matrix4<f32>) -> Isometry3<f32> {
    let column = |index: usize| matrix.column(index).xyz();
    let axes = column(0).try_normalize(0.0).and_then(|x| {
        let z = x.cross(&column(1)).try_normalize(0.0)?;
        Some(Rotation3::from_matrix_unchecked(Matrix3::from_columns(&[x, z.cross(&x), z])))
    });
    Isometry3::from_parts(column(3).into(), axes.unwrap_or_default().into())
}

fn joints(document: &Document, skin: &schema::Skin, nodes: &[Carrier]) -> Result<Vec<Carrier>> {
    let inverses = skin.inverse_bind_matrices.0.map(|index| List::read(document, index)).transpose()?;
    ensure!(
        inverses.as_ref().is_none_or(|list| list.count >= skin.joints.len()),
        "a skin has more joints than matrices"
    );
    let joint = |(index, &node): (usize, &usize)| {
        let inverse = inverses.as_ref().map(|list| Matrix4::from_column_slice(&list.numbers::<16>(index, 0.0)));
        Carrier {
            bone: nodes[node].bone,
            scene_from_mesh: nodes[node].scene_from_mesh * inverse.unwrap_or(Matrix4::identity()),
        }
    };
    Ok(skin.joints.iter().enumerate().map(joint).collect())
}
