//! Limbs and head by name, as Mixamo, Unreal, Blender, VRoid, 3ds Max, Daz and BVH files spell them.

use super::Cast;
use crate::animate::limb::{ARMS, LEGS, TOES};
use crate::avatar::Avatar;
use crate::body::Bone;

/// Words that tools put around a bone's real name.
const PADDING: [&str; 18] = [
    "armature",
    "b",
    "base",
    "bend",
    "bip",
    "biped",
    "bone",
    "c",
    "cc",
    "character",
    "def",
    "j",
    "jnt",
    "joint",
    "mixamorig",
    "rig",
    "skeleton",
    "valve",
];
/// Names for the joints of a limb from the body outwards, best first. `Shoulder` and `Leg` mean
/// different bones in different rigs, so they come last.
const ARM: [&[&str]; 3] = [
    &["upperarm", "uparm", "arm", "shldr", "shoulder"],
    &["forearm", "lowerarm", "lowarm", "elbow"],
    &["wrist", "hand"],
];
const LEG: [&[&str]; 4] = [
    &["upperleg", "upleg", "thigh", "hip", "leg"],
    &["lowerleg", "lowleg", "calf", "shin", "knee", "leg"],
    &["ankle", "foot"],
    &["toe", "toes", "ball"],
];

/// The side (0 is left) and the rest of a name, without case, numbers, separators or padding.
fn parse(name: &str) -> (Option<usize>, String) {
    let letters: Vec<char> = name.rsplit([':', '|']).next().unwrap_or(name).chars().collect();
    let mut spaced = String::new();
    for (index, &letter) in letters.iter().enumerate() {
        let lower = |at: usize| letters.get(at).is_some_and(|letter| letter.is_lowercase());
        if letter.is_uppercase() && (lower(index.wrapping_sub(1)) || lower(index + 1)) {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }
    let (mut side, mut core) = (None, String::new());
    for word in spaced.split(|letter: char| !letter.is_alphabetic()).filter(|word| !PADDING.contains(word)) {
        let sides = [("left", "l"), ("right", "r")];
        let found = sides.iter().enumerate().find_map(|(side, &(long, short))| {
            Some((side, word.strip_prefix(long).or((word == short).then_some(""))?))
        });
        side = side.or(found.map(|found| found.0));
        core.push_str(found.map_or(word, |found| found.1));
    }
    (side, core)
}

/// The parts that names reveal, around those already known. Each joint hangs from the one before.
pub fn cast(avatar: &Avatar, known: &Cast) -> Cast {
    let parsed: Vec<_> = avatar.bones.iter().map(|bone| parse(&bone.name)).collect();
    let find = |side: Option<usize>, names: &[&str], above: Option<usize>| {
        let hangs =
            |node: usize| above.is_none_or(|above| avatar.lineage(node).skip(1).any(|ancestor| ancestor == above));
        names.iter().find_map(|name| {
            (0..parsed.len()).find(|&node| parsed[node].0 == side && parsed[node].1 == *name && hangs(node))
        })
    };
    let mut cast = *known;
    cast[Bone::Head] = known[Bone::Head].or_else(|| find(None, &["head"], None));
    for side in 0..2 {
        let (arm, leg) = (ARMS[side], LEGS[side]);
        for (bones, names) in
            [(&[arm.upper, arm.lower, arm.end][..], &ARM[..]), (&[leg.upper, leg.lower, leg.end, TOES[side]], &LEG)]
        {
            let mut above = None;
            for (&bone, names) in bones.iter().zip(names) {
                cast[bone] = known[bone].or_else(|| find(Some(side), names, above));
                above = cast[bone].or(above);
            }
        }
    }
    cast
}
