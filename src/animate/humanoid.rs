//! What all humanoid rigs have in common, and the way to and from one rig's own bones.

use nalgebra::{Point3, UnitQuaternion, Vector3};

use super::limb::{ARMS, LEGS, LIMBS, SPINE, TOES};
use super::rotation::{TINY, Turn, about, arc, share, twist_angle};
use super::twist::Twist;
use super::world_from_rests;
use crate::avatar::Avatar;
use crate::body::{Bone, PerBone};
use crate::motion::Pose;

/// A pose in terms that every humanoid shares.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HumanPose {
    /// The hips bone's place in the world.
    pub hips: Point3<f32>,
    /// Each bone's turn from the T pose, relative to its parent and in the avatar's axes.
    pub rotations: PerBone<UnitQuaternion<f32>>,
}

impl HumanPose {
    /// Each bone's turn from the T pose, in the world.
    pub fn world_rotations(&self) -> PerBone<UnitQuaternion<f32>> {
        let mut world = self.rotations;
        for bone in Bone::ALL {
            if let Some(parent) = bone.parent() {
                world[bone] = world[parent] * world[bone];
            }
        }
        world
    }
}

/// Why an avatar cannot take a person's motion.
#[derive(Debug, thiserror::Error)]
#[error("{avatar} is not a humanoid, so it cannot take a person's motion: {cause}")]
pub struct NotHumanoid {
    avatar: String,
    cause: String,
}

/// A pose of the ideal body, whose limbs lie exactly along the axes when every turn is the identity.
/// The same turns point the limbs of every avatar the same way.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stance {
    /// The point between the hip joints.
    pub pelvis: Point3<f32>,
    /// Each bone's turn in the world.
    pub turns: PerBone<Turn>,
}

/// One avatar's humanoid bones, measured once.
#[derive(Clone, Debug)]
pub struct Humanoid {
    /// The bones without the mesh.
    rig: Avatar,
    /// Joint positions at rest. A bone that the rig lacks is at its parent's.
    pub(super) rest: PerBone<Point3<f32>>,
    /// World turns from rest to the ideal body.
    pub(super) ideal_from_rest: PerBone<Turn>,
    /// World turns from rest to this avatar's T pose.
    t_from_rest: PerBone<Turn>,
    t_pose: PerBone<Option<Point3<f32>>>,
    /// The bone that carries both hips and spine. In MMD rigs those two are siblings.
    carrier: usize,
    twists: Vec<Twist>,
}

impl Humanoid {
    /// Measures an avatar, which needs hips and all three joints of each limb.
    pub fn new(avatar: &Avatar) -> Result<Self, NotHumanoid> {
        let refuse = |cause| NotHumanoid { avatar: avatar.name.clone(), cause };
        let needed = LIMBS.iter().flat_map(|limb| [limb.upper, limb.lower, limb.end]);
        let missing = needed.chain([Bone::Hips]).filter(|&bone| avatar.humanoid[bone].is_none());
        let missing: Vec<_> = missing.map(Bone::name).collect();
        let (Some(hips), []) = (avatar.humanoid[Bone::Hips], &missing[..]) else {
            return Err(refuse(if avatar.humanoid == PerBone::default() {
                format!("it is {}", crate::rig::NO_HUMANOID)
            } else {
                format!("no bone was found for {}", missing.join(", "))
            }));
        };
        let mut rest = PerBone::<Point3<f32>>::default();
        for (bone, node) in avatar.humanoid.iter() {
            rest[bone] = node.map_or(rest[bone.parent().unwrap_or(bone)], |node| avatar.bones[node].position());
        }

        for (bone, above) in LIMBS.iter().flat_map(|limb| [(limb.lower, limb.upper), (limb.end, limb.lower)]) {
            if !avatar.lineage(avatar.humanoid[bone].unwrap_or(hips)).any(|node| Some(node) == avatar.humanoid[above]) {
                return Err(refuse(format!("its {} does not hang from its {}", bone.name(), above.name())));
            }
        }
        let heights = [LEGS[0].end, LEGS[0].upper, ARMS[0].upper].map(|bone| rest[bone].z);
        let trunk = rest[ARMS[0].upper] - rest[LEGS[0].upper];
        if !heights.is_sorted() || trunk.z < trunk.y.abs() {
            return Err(refuse("it does not stand upright on two legs".into()));
        }

        let mut ideal_from_rest = PerBone::<Turn>::default();
        for limb in LIMBS {
            let mut turn = Turn::identity();
            for (bone, next) in [(limb.upper, limb.lower), (limb.lower, limb.end)] {
                let span = rest[next] - rest[bone];
                if span.norm() < TINY {
                    return Err(refuse(format!("its {} has no length", bone.name())));
                }
                turn = arc(&(turn * span), &limb.along) * turn;
                ideal_from_rest[bone] = turn;
            }
        }
        // Hands go with the forearms, while feet stay as flat on the floor as the artist left them.
        for arm in ARMS {
            ideal_from_rest[arm.end] = ideal_from_rest[arm.lower];
        }
        // Capture rigs, which have no mesh, rest with their legs splayed and their feet tilted to match.
        for (leg, toes) in LEGS.iter().zip(TOES).filter(|_| avatar.mesh.positions.is_empty() && !avatar.rests_in_t_pose)
        {
            let level = about(&Vector3::y(), twist_angle(&ideal_from_rest[leg.lower], &Vector3::y()));
            (ideal_from_rest[leg.end], ideal_from_rest[toes]) = (level, level);
        }

        let spine = SPINE.iter().find_map(|&bone| avatar.humanoid[bone]);
        let mut humanoid = Self {
            rig: avatar.without_mesh(),
            rest,
            ideal_from_rest,
            t_from_rest: if avatar.rests_in_t_pose { PerBone::default() } else { ideal_from_rest },
            t_pose: PerBone::default(),
            carrier: spine.and_then(|spine| avatar.common_ancestor(hips, spine)).unwrap_or(hips),
            twists: Twist::find(avatar),
        };
        let joints = humanoid.joints(rest[Bone::Hips], &humanoid.t_from_rest);
        let sunk = LEGS.iter().map(|leg| rest[leg.end].z - joints[leg.end].z).sum::<f32>() / 2.0;
        humanoid.t_pose = PerBone::from_fn(|bone| avatar.humanoid[bone].map(|_| joints[bone] + Vector3::z() * sunk));
        Ok(humanoid)
    }

    /// Where the joints are when the avatar stands in its T pose; `None` for bones that it lacks.
    pub fn t_pose(&self) -> &PerBone<Option<Point3<f32>>> {
        &self.t_pose
    }

    /// The T pose itself.
    pub fn standing(&self) -> HumanPose {
        HumanPose { hips: self.t_pose[Bone::Hips].unwrap_or_default(), ..HumanPose::default() }
    }

    /// Thigh plus shin, in metres.
    pub fn leg_length(&self) -> f32 {
        let length = |from: Bone, to: Bone| (self.rest[to] - self.rest[from]).norm();
        LEGS.iter().map(|leg| length(leg.upper, leg.lower) + length(leg.lower, leg.end)).sum::<f32>() / 2.0
    }

    /// The pose in shared terms. Bones that the avatar lacks do not turn.
    pub fn to_human(&self, pose: &Pose) -> HumanPose {
        let (hips, turns) = self.read(pose);
        let world = PerBone::from_fn(|bone| turns[bone] * self.t_from_rest[bone].inverse());
        let local = |bone: Bone| bone.parent().map_or(world[bone], |parent| world[parent].inverse() * world[bone]);
        HumanPose { hips, rotations: PerBone::from_fn(local) }
    }

    /// The pose on the avatar's own bones. The turn of a bone that it lacks passes to its children.
    pub fn to_pose(&self, human: &HumanPose, pose: &mut Pose) {
        let world = human.world_rotations();
        self.write(human.hips, &self.on_own_bones(|bone| world[bone] * self.t_from_rest[bone]), pose);
    }

    pub(super) fn has(&self, bone: Bone) -> bool {
        self.rig.humanoid[bone].is_some()
    }

    pub(super) fn stance(&self, pose: &Pose) -> Stance {
        let (hips, turns) = self.read(pose);
        Stance {
            pelvis: hips + turns[Bone::Hips] * self.pelvis_from_hips(),
            turns: PerBone::from_fn(|bone| turns[bone] * self.ideal_from_rest[bone].inverse()),
        }
    }

    pub(super) fn adopt(&self, stance: &Stance, pose: &mut Pose) {
        let (hips, turns) = self.fit(stance);
        self.write(hips, &turns, pose);
    }

    /// Where the joints are in a stance.
    pub(super) fn locate(&self, stance: &Stance) -> PerBone<Point3<f32>> {
        let (hips, turns) = self.fit(stance);
        self.joints(hips, &turns)
    }

    fn pelvis_from_hips(&self) -> Vector3<f32> {
        nalgebra::center(&self.rest[Bone::LeftUpperLeg], &self.rest[Bone::RightUpperLeg]) - self.rest[Bone::Hips]
    }

    /// The hips' place and the world turns from rest that give a stance.
    fn fit(&self, stance: &Stance) -> (Point3<f32>, PerBone<Turn>) {
        let turns = self.on_own_bones(|bone| stance.turns[bone] * self.ideal_from_rest[bone]);
        (stance.pelvis - turns[Bone::Hips] * self.pelvis_from_hips(), turns)
    }

    /// World turns as this rig can show them: a bone that it lacks moves with its parent.
    fn on_own_bones(&self, turn: impl Fn(Bone) -> Turn) -> PerBone<Turn> {
        let mut turns = PerBone::from_fn(turn);
        for bone in Bone::ALL {
            if let Some(parent) = bone.parent().filter(|_| !self.has(bone)) {
                turns[bone] = turns[parent];
            }
        }
        turns
    }

    fn joints(&self, hips: Point3<f32>, turns: &PerBone<Turn>) -> PerBone<Point3<f32>> {
        let mut joints = PerBone([hips; Bone::COUNT]);
        for bone in Bone::ALL {
            if let Some(parent) = bone.parent() {
                joints[bone] = joints[parent] + turns[parent] * (self.rest[bone] - self.rest[parent]);
            }
        }
        joints
    }

    /// The hips' place and each part's world turn from rest.
    fn read(&self, pose: &Pose) -> (Point3<f32>, PerBone<Turn>) {
        let mut moves = Vec::with_capacity(self.rig.bones.len());
        world_from_rests(&self.rig, pose, &mut moves);
        let mut nodes = self.rig.humanoid;
        for twist in self.twists.iter().filter(|twist| twist.in_chain && twist.joint == twist.segment) {
            nodes[twist.segment] = Some(twist.node);
        }
        let moved = |bone: Bone| nodes[bone].map(|node| moves[node]).unwrap_or_default();
        (moved(Bone::Hips) * self.rest[Bone::Hips], self.on_own_bones(|bone| moved(bone).rotation))
    }

    /// The inverse of [`Self::read`].
    fn write(&self, hips: Point3<f32>, turns: &PerBone<Turn>, pose: &mut Pose) {
        let mut world = vec![None; self.rig.bones.len()];
        let mut set = |node: Option<usize>, turn: Turn| node.into_iter().for_each(|node| world[node] = Some(turn));
        set(Some(self.carrier), turns[Bone::Hips]);
        for (bone, &node) in self.rig.humanoid.iter() {
            set(node, turns[bone]);
        }
        for twist in &self.twists {
            let [segment, own] = twist.spread(turns, &turns[twist.joint.parent().unwrap_or(twist.joint)]);
            if twist.in_chain {
                set(self.rig.humanoid[twist.segment], segment);
            }
            set(Some(twist.node), own);
        }

        pose.rotations.clear();
        let mut followers = self.rig.followers.iter().peekable();
        for (index, bone) in self.rig.bones.iter().enumerate() {
            let parent = bone.parent.and_then(|parent| world[parent]).unwrap_or_default();
            let local = match (world[index], followers.next_if(|follower| follower.bone == index)) {
                (Some(turn), _) => Turn::new_normalize((parent.inverse() * turn).into_inner()),
                (None, Some(follower)) => share(&pose.rotations[follower.leader], follower.share),
                (None, None) => Turn::identity(),
            };
            world[index] = Some(parent * local);
            pose.rotations.push(local);
        }
        let pivot = self.rig.bones[self.carrier].position();
        pose.root = hips - (pivot + turns[Bone::Hips] * (self.rest[Bone::Hips] - pivot));
    }
}
