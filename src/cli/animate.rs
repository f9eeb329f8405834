//! `duetcap animate`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::animate::{Player, play_clip};
use crate::avatar::Avatar;
use crate::body::Bone;
use crate::formats::{bvh, character, file, keyframes, vmd};
use crate::motion::Motion;
use crate::output::Files;

/// Poses a second for keyframes and VMD, which have no rate of their own to keep.
const DEFAULT_RATE: f64 = 30.0;
/// What stands for the built-in avatar in place of a file.
const MANNEQUIN: &str = "mannequin";

/// Play keyframes, a BVH or a VMD on an avatar
#[derive(clap::Args)]
pub struct Args {
    /// A character (.glb, .gltf, .vrm, .pmx), a bare mesh (.obj, .ply, .stl), or `mannequin`
    avatar: PathBuf,
    /// Keyframes (.toml), or a person's motion (.bvh, .vmd)
    #[arg(long, value_name = "FILE", required_unless_present = "list_bones")]
    motion: Option<PathBuf>,
    /// Files to write: .glb, .rrd, .vrma, .bvh, .vmd, .trc or .csv
    #[arg(short, long, value_name = "FILE", num_args = 1.., required_unless_present = "list_bones")]
    output: Vec<PathBuf>,
    /// Frames a second [default: a BVH's own, else 30]
    #[arg(long, value_parser = parse_rate)]
    fps: Option<f64>,
    /// How many times looped keyframes go round
    #[arg(long, value_name = "TIMES", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// The rig's bone for a humanoid part, such as leftHand=Wrist.L; may be repeated
    #[arg(long, value_name = "PART=NAME", value_parser = parse_bone)]
    bone: Vec<(Bone, String)>,
    /// Print the avatar's bones and the humanoid parts that they play, and stop
    #[arg(long, conflicts_with_all = ["motion", "output"])]
    list_bones: bool,
}

fn parse_rate(text: &str) -> Result<f64> {
    text.parse().ok().filter(|rate| (1.0..=1000.0).contains(rate)).context("it must be a number from 1 to 1000")
}

fn parse_bone(text: &str) -> Result<(Bone, String)> {
    let (part, name) = text.split_once('=').context("write it as PART=NAME")?;
    let part = Bone::from_name(part.trim())
        .with_context(|| format!("the parts are {}", Bone::ALL.map(Bone::name).join(", ")))?;
    Ok((part, name.into()))
}

pub fn run(args: Args) -> Result<()> {
    let character = Some(args.avatar.as_path()).filter(|path| *path != Path::new(MANNEQUIN));
    let load = || character::load_with(character, &args.bone.iter().cloned().collect());
    let Some(path) = &args.motion else { return list_bones(&load()?) };
    let files = Files::create(&args.output, &[&args.avatar, path])?;
    let avatar = load()?;
    let motion = play(&args, path, &avatar)?;
    files.write_motion(&avatar, &motion)?;
    tracing::info!("{} moves for {:.1} s, in {} frames", avatar.name, motion.duration(), motion.poses.len());
    Ok(())
}

fn play(args: &Args, path: &Path, avatar: &Avatar) -> Result<Motion> {
    let (rate, kind) = (args.fps.unwrap_or(DEFAULT_RATE), file::extension(path));
    ensure!(args.repeat == 1 || kind == "toml", "--repeat is for looped keyframes, not for {}", path.display());
    let motion = match kind.as_str() {
        "toml" => Player::new(&keyframes::read(path)?, avatar).and_then(|player| player.motion(rate, args.repeat)),
        "vmd" => vmd::read(path)?.play(avatar, rate),
        "bvh" => {
            let (rig, motion) = bvh::read(path)?;
            play_clip(rig, motion, avatar, args.fps)
        }
        _ => bail!("cannot read {} as a motion: it must be a .toml, .bvh or .vmd file", path.display()),
    };
    motion.with_context(|| format!("cannot play {} on {}", path.display(), args.avatar.display()))
}

fn list_bones(avatar: &Avatar) -> Result<()> {
    /// Levels of indentation that still leave room for a name.
    const DEEPEST: usize = 40;
    let mut out = std::io::stdout().lock();
    for (node, bone) in avatar.bones.iter().enumerate() {
        let part = avatar.humanoid.iter().find(|part| *part.1 == Some(node)).map_or("", |part| part.0.name());
        let indent = avatar.lineage(node).take(DEEPEST).count();
        // A reader that has seen enough, such as `head`, is no error.
        if writeln!(out, "{part:13}{:indent$}{}", "", bone.name.escape_debug()).is_err() {
            break;
        }
    }
    Ok(())
}
