//! Finding the humanoid in an artist's rig: by the names of its bones, or else by its shape.

mod names;
mod structure;
mod upright;

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use nalgebra::Similarity3;

use super::limb::{ARMS, LEGS, LIMBS, SHOULDERS, SPINE};
use super::mmd;
use crate::avatar::Avatar;
use crate::body::{Bone, PerBone};

/// A user's choice of the rig's bone for some humanoid parts.
pub type BoneNames = BTreeMap<Bone, String>;

/// The node that plays each part.
type Cast = PerBone<Option<usize>>;

/// Fills in `avatar.humanoid`, and stands the avatar at the origin, in metres and facing −Y.
/// Returns that change of coordinates. What is no humanoid keeps its place, and the parts found.
pub fn recognise(avatar: &mut Avatar, chosen: &BoneNames) -> Result<Similarity3<f32>> {
    let mut known = avatar.humanoid;
    for (&bone, name) in chosen {
        known[bone] = Some(find_bone(avatar, name)?);
    }
    let mut cast = known;
    if !avatar.rests_in_t_pose {
        let by_mmd = mmd::cast(avatar);
        cast = if has_limbs(&by_mmd) { by_mmd } else { names::cast(avatar, &known) };
        if !has_limbs(&cast) {
            cast = structure::cast(avatar).unwrap_or(cast);
        }
        cast = PerBone::from_fn(|bone| known[bone].or(cast[bone]));
        if cast[Bone::Spine].is_none() || cast[Bone::Hips].is_none() || !has_limbs(&by_mmd) {
            add_trunk(avatar, &mut cast);
        }
    }
    // A bone that the user has chosen for one part cannot play another.
    let taken = |node: &usize| chosen.keys().any(|&bone| known[bone] == Some(*node));
    avatar.humanoid = PerBone::from_fn(|bone| {
        known[bone].filter(|_| chosen.contains_key(&bone)).or(cast[bone].filter(|node| !taken(node)))
    });
    mmd::tie_leg_copies(avatar);

    let change = upright::change(avatar).filter(|_| !avatar.rests_in_t_pose);
    change.inspect(|change| avatar.transform(change));
    Ok(change.unwrap_or_default())
}

/// The index of the bone with a name, in any letter case if no bone has exactly that.
pub(super) fn find_bone(avatar: &Avatar, name: &str) -> Result<usize> {
    /// How many names an error lists.
    const LISTED: usize = 40;
    let names = || avatar.bones.iter().map(|bone| bone.name.as_str());
    let exact = names().position(|own| own == name);
    let Some(index) = exact.or_else(|| names().position(|own| own.eq_ignore_ascii_case(name.trim()))) else {
        let more = if avatar.bones.len() > LISTED { ", and more" } else { "" };
        bail!(
            "{} has no bone named {name:?}; it has {}{more}",
            avatar.name,
            names().take(LISTED).collect::<Vec<_>>().join(", ")
        );
    };
    Ok(index)
}

fn has_limbs(cast: &Cast) -> bool {
    LIMBS.iter().flat_map(|limb| [limb.upper, limb.lower, limb.end]).all(|bone| cast[bone].is_some())
}

/// The bones after `top`, down to and including `bottom`.
fn path(avatar: &Avatar, top: usize, bottom: usize) -> Vec<usize> {
    let mut path: Vec<_> = avatar.lineage(bottom).take_while(|&node| node > top).collect();
    path.reverse();
    path
}

/// Fills the gaps among hips, spine, collarbones, neck and head from where the limbs meet.
/// Names say little here: `Spine` is the first bone of one rig's back, and another's pelvis.
fn add_trunk(avatar: &Avatar, cast: &mut Cast) -> Option<()> {
    let fork = |left: Bone, right: Bone| avatar.common_ancestor(cast[left]?, cast[right]?);
    let (hips, chest) = (fork(LEGS[0].upper, LEGS[1].upper)?, fork(ARMS[0].upper, ARMS[1].upper)?);
    let back = path(avatar, avatar.common_ancestor(hips, chest)?, chest);
    let first_below_chest = |end: Option<usize>| {
        end.and_then(|end| path(avatar, chest, end).first().copied().filter(|&first| first != end))
    };
    let mut found = Cast::default();
    found[Bone::Hips] = Some(hips);
    for (index, bone) in SPINE.into_iter().enumerate().take(back.len()) {
        found[bone] = Some(back[index * (back.len() - 1) / (back.len().clamp(2, SPINE.len()) - 1)]);
    }
    for (shoulder, arm) in SHOULDERS.into_iter().zip(ARMS) {
        found[shoulder] = first_below_chest(cast[arm.upper]);
    }
    found[Bone::Head] = cast[Bone::Head].or_else(|| structure::head(avatar, cast, chest));
    found[Bone::Neck] = first_below_chest(found[Bone::Head]);
    *cast = PerBone::from_fn(|bone| cast[bone].or(found[bone].filter(|&node| !cast.0.contains(&Some(node)))));
    Some(())
}
