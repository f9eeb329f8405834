//! Reading BVH.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use nalgebra::{Point3, UnitQuaternion, Vector3};

use crate::avatar::{Avatar, Node};
use crate::formats::file;
use crate::motion::{Motion, Pose};

/// An hour of a hundred joints at 60 frames a second takes about this many megabytes.
const LIMIT_MB: u64 = 512;
const MOST_JOINTS: usize = 4096;
/// Joints times frames: a gigabyte of rotations.
const MOST_ROTATIONS: usize = 64 << 20;
/// The shortest and the longest frame, in seconds.
const FRAME_TIMES: std::ops::RangeInclusive<f32> = 1e-4..=60.0;

/// Reads a rig of bones alone, in the file's own unit, and its motion. An end site becomes a bone
/// named after its parent, with `_end` added.
pub fn read(path: &Path) -> Result<(Avatar, Motion)> {
    let text = file::read_text(path, LIMIT_MB)?;
    let (rig, motion) = parse(&text).with_context(|| format!("cannot read {}", path.display()))?;
    Ok((Avatar { name: path.display().to_string(), ..rig }, motion))
}

pub(super) fn parse(text: &str) -> Result<(Avatar, Motion)> {
    let mut words = Words(text);
    let parsed = hierarchy(&mut words).and_then(|joints| frames(&mut words, joints));
    parsed.with_context(|| format!("line {}", text[..text.len() - words.0.len()].lines().count().max(1)))
}

/// The text that is left to read.
struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    /// The next word or brace. Colons count as spaces.
    fn next(&mut self) -> Result<&'a str> {
        let is_space = |letter: char| letter.is_whitespace() || letter == ':';
        let text = self.0.trim_start_matches(is_space);
        ensure!(!text.is_empty(), "the file ends too soon");
        let length = text.find(|letter| is_space(letter) || letter == '{' || letter == '}').unwrap_or(text.len());
        let word;
        (word, self.0) = text.split_at(length.max(1));
        Ok(word)
    }

    fn expect(&mut self, keywords: &[&str]) -> Result<()> {
        for keyword in keywords {
            let word = self.next()?;
            ensure!(word.eq_ignore_ascii_case(keyword), "expected {keyword}, not {word:.40}");
        }
        Ok(())
    }

    fn count(&mut self) -> Result<usize> {
        let word = self.next()?;
        word.parse().ok().with_context(|| format!("expected a count, not {word:.40}"))
    }

    fn number(&mut self) -> Result<f32> {
        let word = self.next()?;
        word.parse()
            .ok()
            .filter(|number: &f32| number.abs() < 1e9)
            .with_context(|| format!("expected a number, not {word:.40}"))
    }

    /// A joint's name, which may hold spaces and colons.
    fn name(&mut self) -> &'a str {
        let name;
        (name, self.0) = self.0.split_at(self.0.find(['{', '\n', '\r']).unwrap_or(self.0.len()));
        name.trim()
    }

    fn is_finished(&self) -> bool {
        self.0.trim_start().is_empty()
    }
}

#[derive(Clone, Copy)]
enum Channel {
    Position(usize),
    Rotation(usize),
}

/// A joint, in the file's axes.
struct Joint {
    name: String,
    parent: Option<usize>,
    offset: Vector3<f32>,
    channels: Vec<Channel>,
}

fn hierarchy(words: &mut Words) -> Result<Vec<Joint>> {
    words.expect(&["HIERARCHY"]).context("it is not a BVH file")?;
    let (mut joints, mut open) = (Vec::<Joint>::new(), None::<usize>);
    loop {
        let word = words.next()?;
        match (word.to_ascii_uppercase().as_str(), open) {
            (keyword @ ("ROOT" | "JOINT" | "END"), parent) => {
                ensure!(joints.len() < MOST_JOINTS, "there are more than {MOST_JOINTS} joints");
                ensure!(parent.is_some() || joints.is_empty(), "there is more than one skeleton");
                let name = match (words.name(), parent) {
                    (_, Some(parent)) if keyword == "END" => format!("{:.100}_end", joints[parent].name),
                    (name, _) => name.into(),
                };
                words.expect(&["{"])?;
                open = Some(joints.len());
                joints.push(Joint { name, parent, offset: Vector3::zeros(), channels: Vec::new() });
            }
            ("OFFSET", Some(joint)) => {
                joints[joint].offset = [words.number()?, words.number()?, words.number()?].into()
            }
            ("CHANNELS", Some(joint)) => {
                joints[joint].channels = (0..words.count()?).map(|_| channel(words.next()?)).collect::<Result<_>>()?;
            }
            ("}", Some(joint)) => open = joints[joint].parent,
            ("MOTION", None) => return Ok(joints),
            _ => bail!("{word:.40} does not belong here"),
        }
    }
}

fn channel(word: &str) -> Result<Channel> {
    match word.to_ascii_lowercase().as_bytes() {
        [axis @ b'x'..=b'z', kind @ ..] if kind == b"position" => Ok(Channel::Position(usize::from(axis - b'x'))),
        [axis @ b'x'..=b'z', kind @ ..] if kind == b"rotation" => Ok(Channel::Rotation(usize::from(axis - b'x'))),
        _ => bail!("{word:.40} is not a position or rotation channel"),
    }
}

fn from_file_axes(vector: Vector3<f32>) -> Vector3<f32> {
    Vector3::new(vector.x, -vector.z, vector.y)
}

fn frames(words: &mut Words, mut joints: Vec<Joint>) -> Result<(Avatar, Motion)> {
    words.expect(&["Frames"])?;
    let promised = words.count()?;
    words.expect(&["Frame", "Time"])?;
    let frame_time = words.number()?;
    ensure!(FRAME_TIMES.contains(&frame_time), "a frame cannot last {frame_time} seconds");
    ensure!(joints.iter().any(|joint| !joint.channels.is_empty()), "no joint has a channel");

    // The joints above the first fork carry the whole body, so theirs are the positions that travel.
    let has_one_child = |parent| joints.iter().filter(|joint| joint.parent == Some(parent)).count() == 1;
    let carriers = 1 + (0..joints.len()).take_while(|&joint| has_one_child(joint)).count();
    let mut poses = Vec::new();
    while !words.is_finished() {
        ensure!(poses.len() * joints.len() < MOST_ROTATIONS, "joints times frames exceed {MOST_ROTATIONS}");
        let mut pose = Pose { root: Vector3::zeros(), rotations: Vec::with_capacity(joints.len()) };
        let mut carried = UnitQuaternion::identity();
        for (index, joint) in joints.iter_mut().enumerate() {
            let (mut position, mut rotation) = (joint.offset, UnitQuaternion::identity());
            for &channel in &joint.channels {
                match (channel, words.number()?) {
                    (Channel::Position(axis), value) => position[axis] = value,
                    (Channel::Rotation(axis), value) => {
                        rotation *= UnitQuaternion::new(from_file_axes(Vector3::ith(axis, value.to_radians())));
                    }
                }
            }
            if index < carriers {
                pose.root += carried * from_file_axes(position - joint.offset);
                carried *= rotation;
            } else if poses.is_empty() && position != Vector3::zeros() {
                joint.offset = position;
            }
            pose.rotations.push(rotation);
        }
        poses.push(pose);
    }
    ensure!(poses.len() >= promised.max(1), "the file ends after {} of its {promised} frames", poses.len());

    let mut rig = Avatar::default();
    for Joint { name, parent, offset, .. } in joints {
        let origin = parent.map_or(Point3::origin(), |parent| rig.bones[parent].position());
        rig.bones.push(Node::new(name, parent, origin + from_file_axes(offset)));
    }
    // Frame times are written short, such as .0083333 for 120 a second.
    let rate = f64::from(frame_time).recip();
    let rate = if (rate / rate.round() - 1.0).abs() < 5e-4 { rate.round() } else { rate };
    Ok((rig, Motion { rate, poses }))
}
