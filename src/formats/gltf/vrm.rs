//! VRM's additions to glTF: which nodes are the humanoid's bones, and the terms of use.

use serde_json::{Map, Value, json};

use crate::avatar::Avatar;
use crate::body::{Bone, PerBone};

pub const MODEL: &str = "VRMC_vrm";
pub const ANIMATION: &str = "VRMC_vrm_animation";
/// The key of the copyright notice among an avatar's terms.
pub const COPYRIGHT: &str = "copyrightInformation";

/// What a VRM file says of its character.
pub struct Description {
    pub nodes: PerBone<Option<usize>>,
    pub faces_back: bool,
    pub terms: Map<String, Value>,
}

impl Description {
    /// `None` for plain glTF.
    pub fn read(extensions: &Value) -> Option<Self> {
        let node = |entry: &Value| entry["node"].as_u64().map(|node| node as usize);
        if let Some(vrm) = extensions.get(MODEL) {
            let mut terms = vrm["meta"].as_object().cloned().unwrap_or_default();
            terms.remove("thumbnailImage");
            let nodes = PerBone::from_fn(|bone| node(&vrm["humanoid"]["humanBones"][bone.name()]));
            return Some(Self { nodes, faces_back: false, terms });
        }
        let vrm = extensions.get("VRM")?;
        let entries = vrm["humanoid"]["humanBones"].as_array().map_or(&[][..], Vec::as_slice);
        let nodes = PerBone::from_fn(|bone| entries.iter().find(|entry| entry["bone"] == bone.name()).and_then(node));
        Some(Self { nodes, faces_back: true, terms: upgrade(&vrm["meta"]) })
    }
}

/// VRM 0.x's terms in VRM 1.0's words. What has no clear match keeps 1.0's default, which forbids it.
fn upgrade(meta: &Value) -> Map<String, Value> {
    let text = |key: &str| meta[key].as_str().filter(|text| !text.is_empty());
    let allows = |key: &str| text(key) == Some("Allow");
    let licence = text("licenseName").filter(|licence| licence.starts_with("CC"));
    let terms = json!({
        "name": text("title"),
        "version": text("version"),
        "authors": text("author").map(|author| [author]),
        "contactInformation": text("contactInformation"),
        "references": text("reference").map(|reference| [reference]),
        "thirdPartyLicenses": licence.map(|licence| licence.replace('_', " ")),
        "otherLicenseUrl": text("otherLicenseUrl").or(text("otherPermissionUrl")),
        "avatarPermission": match text("allowedUserName") {
            Some("Everyone") => "everyone",
            Some("ExplicitlyLicensedPerson") => "onlySeparatelyLicensedPerson",
            _ => "onlyAuthor",
        },
        // The misspelt keys are the specification's.
        "allowExcessivelyViolentUsage": allows("violentUssageName"),
        "allowExcessivelySexualUsage": allows("sexualUssageName"),
        "commercialUsage": allows("commercialUssageName").then_some("personalProfit"),
        "allowRedistribution": licence.is_some(),
    });
    terms
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

/// The `humanoid` object of both VRM 1.0 and VRM animation.
pub fn humanoid(nodes: &PerBone<Option<usize>>) -> Value {
    let entries = nodes.iter().filter_map(|(bone, node)| Some((bone.name().to_owned(), json!({ "node": (*node)? }))));
    json!({ "humanBones": entries.collect::<Map<_, _>>() })
}

/// The `meta` object: the avatar's own terms, and for what they leave out, VRM's strictest.
pub fn meta(avatar: &Avatar) -> Value {
    let mut meta =
        json!({ "name": avatar.name, "authors": ["unknown"], "licenseUrl": "https://vrm.dev/licenses/1.0/" });
    for (key, value) in &avatar.terms {
        meta[key] = value.clone();
    }
    meta
}

/// The nearest bone towards the hips that the avatar has.
pub fn parent(avatar: &Avatar, bone: Bone) -> Option<Bone> {
    std::iter::successors(bone.parent(), |bone| bone.parent()).find(|&bone| avatar.humanoid[bone].is_some())
}

/// Each bone's parent, such that a program that turns only the humanoid bones moves the whole skin.
/// In an MMD rig the spine does not hang from the hips, and the legs' skin is on copies of them.
pub fn parents(avatar: &Avatar) -> Vec<Option<usize>> {
    let mut parents: Vec<_> = avatar.bones.iter().map(|bone| bone.parent).collect();
    for follower in avatar.followers.iter().filter(|follower| follower.share == 1.0) {
        let (copy, original) = (&avatar.bones[follower.bone], &avatar.bones[follower.leader]);
        if (copy.position() - original.position()).norm() < 1e-3 {
            parents[follower.bone] = Some(follower.leader);
        }
    }
    for (bone, &node) in avatar.humanoid.iter() {
        let (Some(node), Some(above)) = (node, parent(avatar, bone).and_then(|bone| avatar.humanoid[bone])) else {
            continue;
        };
        let descends = |from: usize, ancestor: usize| {
            std::iter::successors(Some(from), |&node| parents[node]).any(|node| node == ancestor)
        };
        if !descends(node, above) && !descends(above, node) {
            parents[node] = Some(above);
        }
    }
    parents
}
