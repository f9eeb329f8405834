//! The flags that say what to track, shared by several commands.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::capture::Source;
use crate::config::Config;
use crate::pose::{Provider, Quality};

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Input {
    /// A show's settings; flags override them
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// A camera's index or name, a video file, or an rtsp:// or http:// URL; give it once for each camera
    #[arg(long = "camera", value_name = "SRC")]
    pub cameras: Vec<Source>,
    /// A calibration of ours, or from Pose2Sim, Caliscope, Anipose or FreeMoCap
    #[arg(long, value_name = "FILE")]
    pub calibration: Option<PathBuf>,
    /// The calibration's names for the cameras, in their order
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    use_cameras: Vec<String>,
    /// A calibration from which only the lenses are taken
    #[arg(long, value_name = "FILE")]
    lenses: Option<PathBuf>,
    /// The dancer's height [default: 1.70]
    #[arg(long, value_name = "METRES")]
    height: Option<f64>,
    /// A saved dancer's height and bone lengths
    #[arg(long, value_name = "FILE")]
    dancer: Option<PathBuf>,
    /// A .vrm, .glb or .pmx character, or a bare mesh [default: the mannequin]
    #[arg(long, value_name = "FILE")]
    avatar: Option<PathBuf>,
    /// Flip every camera's picture left to right, for when all of them are mirrored
    #[arg(long)]
    mirror: bool,
    #[command(flatten)]
    pose: PoseFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Pose model")]
pub struct PoseFlags {
    /// The trade between speed and accuracy [default: balanced]
    #[arg(long)]
    quality: Option<Quality>,
    /// The hardware that runs the model [default: cpu]
    #[arg(long)]
    provider: Option<Provider>,
    /// A folder that holds the runtime and the models, so that nothing is downloaded
    #[arg(long, value_name = "FOLDER")]
    assets: Option<PathBuf>,
}

impl PoseFlags {
    pub fn apply(&self, config: &mut Config) {
        let pose = &mut config.pose;
        pose.quality = self.quality.unwrap_or(pose.quality);
        pose.provider = self.provider.unwrap_or(pose.provider);
        pose.assets = self.assets.clone().or(pose.assets.take());
    }
}

impl Input {
    /// The config file, if one is given, with the flags laid over it.
    pub fn config(&self) -> Result<Config> {
        self.over(self.config.as_deref().map_or_else(|| Ok(Config::default()), Config::read)?)
    }

    /// A config with the flags laid over it.
    pub fn over(&self, mut config: Config) -> Result<Config> {
        if !self.cameras.is_empty() {
            config.cameras = self.cameras.iter().map(|source| source.pinned().into()).collect();
        }
        let (names, cameras) = (self.use_cameras.len(), config.cameras.len());
        ensure!(names == 0 || names == cameras, "--use-cameras gives {names} names for {cameras} cameras");
        for (index, camera) in config.cameras.iter_mut().enumerate() {
            camera.name = self.use_cameras.get(index).map(|name| name.trim().into()).or(camera.name.take());
            camera.mirror |= self.mirror;
        }
        config.calibration = self.calibration.clone().or(config.calibration);
        config.lenses = self.lenses.clone().or(config.lenses);
        config.height = self.height.or(config.height.filter(|_| self.dancer.is_none()));
        config.dancer = self.dancer.clone().or(config.dancer);
        if self.avatar.is_some() && self.avatar != config.avatar {
            (config.avatar, config.bones) = (self.avatar.clone(), Default::default());
        }
        self.pose.apply(&mut config);
        config.check()?;
        Ok(config)
    }
}
