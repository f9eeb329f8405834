//! A user's corrections to an extracted rig.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use nalgebra::{Point3, Vector3};

use super::points::bounds;
use super::{Joint, Rig, humanoid};

/// Skinning takes time for each joint, and no character has nearly this many.
const MOST_JOINTS: usize = 4096;
/// How far outside the mesh's box a joint may lie, as a share of the box's length.
const OUTSIDE: f32 = 0.25;

/// Changes to a rig, in the mesh's own coordinates.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edits {
    /// Joints by name, with their new places.
    pub joints: Vec<(String, Point3<f32>)>,
    /// Each joint's parent. With these, `joints` is the whole rig; without, the other joints stay.
    pub parents: Option<Vec<(String, Option<String>)>>,
    /// The direction that is up.
    pub up: Option<Vector3<f32>>,
}

impl Rig {
    /// The rig with a user's corrections.
    pub fn edited(mut self, edits: &Edits) -> Result<Self> {
        ensure!(edits.joints.len() <= MOST_JOINTS, "a rig may have at most {MOST_JOINTS} joints");
        let (low, high) = bounds(self.solid.centres.iter().copied());
        for (name, position) in &edits.joints {
            let point = self.solid.cell_point(position);
            let near = (point.sup(&low).inf(&high) - point).norm() < OUTSIDE * (high - low).max();
            ensure!(near, "{name} lies far outside the mesh; joints are in the mesh file's own axes and units");
        }
        if let Some(up) = edits.up {
            let unit = up.try_normalize(0.0).filter(|up| up.norm() > 0.5);
            self.up = unit.context("up must be a direction, such as [0, 1, 0]")?;
        }
        if let Some(parents) = &edits.parents {
            self.joints = tree(&edits.joints, parents)?;
            humanoid::check_order(&self.joints)?;
            return Ok(self);
        }
        for (name, position) in &edits.joints {
            let Some(joint) = self.joints.iter_mut().find(|joint| joint.name.eq_ignore_ascii_case(name)) else {
                let names: Vec<_> = self.joints.iter().map(|joint| joint.name.as_str()).collect();
                bail!("the rig has no joint {name}; it has {}", names.join(", "));
            };
            joint.position = *position;
        }
        Ok(self)
    }
}

/// The joints in their given order, except that parents come first.
fn tree(positions: &[(String, Point3<f32>)], parents: &[(String, Option<String>)]) -> Result<Vec<Joint>> {
    let given: HashMap<_, _> = positions.iter().map(|(name, position)| (name, *position)).collect();
    let parents: HashMap<_, _> = parents.iter().map(|(name, parent)| (name, parent.as_ref())).collect();
    let (mut joints, mut placed) = (Vec::new(), HashMap::new());
    for (name, _) in positions {
        let (mut line, mut next) = (Vec::new(), Some(name));
        while let Some(name) = next.filter(|name| !placed.contains_key(name)) {
            ensure!(line.len() <= positions.len(), "{name} is its own ancestor");
            line.push((
                name,
                *given.get(name).with_context(|| format!("{name} is a parent, but is not among the joints"))?,
            ));
            next = *parents.get(name).with_context(|| format!("{name} is not among the parents"))?;
        }
        let mut parent = next.map(|name| placed[name]);
        for (name, position) in line.into_iter().rev() {
            ensure!(parent.is_some() || joints.is_empty(), "{name} is a second joint without a parent");
            placed.insert(name, joints.len());
            joints.push(Joint { name: name.clone(), parent, position });
            parent = Some(joints.len() - 1);
        }
    }
    ensure!(!joints.is_empty(), "there are no joints");
    Ok(joints)
}
