//! A show's settings, and the TOML file that holds them.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::animate::BoneNames;
use crate::capture::{self, Source};
use crate::formats::file;
use crate::output::Receiver;
use crate::{fuse, pose};

/// The version of the file format. It rises only when an older release would misread a file.
const VERSION: u32 = 1;
/// A config is a page of text.
const SIZE_LIMIT_MB: u64 = 1;
/// Each camera takes a core.
const MOST_CAMERAS: usize = 16;

/// Everything that a show needs. `config/show.toml` describes each key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The version of the file format.
    pub version: u32,
    /// A calibration file. Without one, the dancer's first movements calibrate the cameras.
    pub calibration: Option<PathBuf>,
    /// A calibration file from which only the lenses are taken.
    pub lenses: Option<PathBuf>,
    /// A saved dancer, in place of the calibration's.
    pub dancer: Option<PathBuf>,
    /// The dancer's height in metres.
    pub height: Option<f64>,
    /// A character file. Without one, the mannequin dances.
    pub avatar: Option<PathBuf>,
    /// Seconds for the dancer to get into place before live cameras are calibrated.
    pub countdown: f64,
    /// Whether video files start again when they end.
    pub repeat: bool,
    /// The cameras, of which the first sets the clock and the front of the stage.
    #[serde(rename = "camera")]
    pub cameras: Vec<capture::Settings>,
    /// The avatar's bone for each humanoid part that is not recognised by its name.
    #[serde(skip_serializing_if = "BoneNames::is_empty")]
    pub bones: BoneNames,
    /// How the pose model runs.
    pub pose: pose::Settings,
    /// How the views become one skeleton.
    pub fusion: fuse::Settings,
    /// Where the motion goes.
    pub output: Output,
    /// The operator's web page.
    pub console: Console,
}

/// Where a live show's motion goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Output {
    /// Programs that take the VMC protocol.
    pub vmc: Vec<Receiver>,
    /// The host, and perhaps the port, of VRChat.
    pub vrchat: Option<String>,
    /// A take to record from the start, or a folder in which to number it.
    pub record: Option<PathBuf>,
    /// The folder for takes that the operator starts.
    pub takes: PathBuf,
    /// Whether takes hold the cameras' video too.
    pub record_video: bool,
}

/// The operator's web page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Console {
    /// The address and port to serve on.
    pub listen: SocketAddr,
    /// The secret that a browser must give, for an address other than loopback.
    pub token: Option<String>,
    /// Whether to open the page in a browser at the start.
    pub open: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            version: VERSION,
            calibration: None,
            lenses: None,
            dancer: None,
            height: None,
            avatar: None,
            countdown: 5.0,
            repeat: false,
            cameras: Vec::new(),
            bones: BoneNames::new(),
            pose: pose::Settings::default(),
            fusion: fuse::Settings::default(),
            output: Output::default(),
            console: Console::default(),
        }
    }
}

impl Default for Output {
    fn default() -> Self {
        Self { vmc: Vec::new(), vrchat: None, record: None, takes: "takes".into(), record_video: false }
    }
}

impl Default for Console {
    fn default() -> Self {
        Self { listen: (Ipv4Addr::LOCALHOST, 9090).into(), token: None, open: true }
    }
}

impl Config {
    /// Reads a config file. Its relative paths start from its own folder.
    pub fn read(path: &Path) -> Result<Self> {
        let text = file::read_text(path, SIZE_LIMIT_MB)?;
        let mut config = Self::parse(&text).with_context(|| format!("cannot use the config {}", path.display()))?;
        let folder = path.parent().unwrap_or(Path::new(""));
        config.paths_mut().for_each(|path| *path = folder.join(&path));
        Ok(config)
    }

    fn parse(text: &str) -> Result<Self> {
        // A newer file is named as such, and not by the first key that this release lacks.
        let version = text.parse::<toml::Table>()?.get("version").and_then(toml::Value::as_integer).unwrap_or(0);
        ensure!(version <= i64::from(VERSION), "a newer duetcap wrote it (`version` is {version}); update duetcap");
        let config: Self = toml::from_str(text)?;
        config.check()?;
        Ok(config)
    }

    /// Writes a config file, whole or not at all. Paths inside its folder are stored as relative.
    pub fn write(&self, path: &Path) -> Result<()> {
        let (mut stored, whole_path) = (self.clone(), std::path::absolute(path)?);
        // A take is never overwritten, so a config that named this one could not start again.
        stored.output.record.take_if(|take| take.is_file());
        for path in stored.paths_mut() {
            let whole = std::path::absolute(&path)?;
            let inside = whole_path.parent().and_then(|folder| whole.strip_prefix(folder).ok());
            *path = inside.filter(|inside| !inside.as_os_str().is_empty()).unwrap_or(&whole).into();
        }
        file::write(path, |out| {
            // A token or a stream's password is for this user alone.
            #[cfg(unix)]
            if self.console.token.is_some() || self.cameras.iter().any(|camera| camera.source.has_secret()) {
                out.get_ref().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
            }
            Ok(out.write_all(toml::to_string(&stored)?.as_bytes())?)
        })
    }

    /// Refuses values that have the right type and cannot be right.
    pub fn check(&self) -> Result<()> {
        if let Some(height) = self.height {
            ensure!((0.5..=2.8).contains(&height), "`height` is {height}; give it in metres, such as 1.72");
        }
        ensure!((0.0..=600.0).contains(&self.countdown), "`countdown` must be from 0 to 600 seconds");
        ensure!(self.pose.threads != Some(0), "`threads` must be at least 1");
        ensure!(self.cameras.len() <= MOST_CAMERAS, "there are more than {MOST_CAMERAS} cameras");
        for (index, camera) in self.cameras.iter().enumerate() {
            let source = &camera.source;
            let is_repeat = self.cameras[..index].iter().any(|earlier| earlier.source == *source);
            ensure!(!is_repeat, "{source} is given twice; each camera needs its own `source`");
            let is_sane = camera.exposure.is_none_or(|exposure| (0.1..=1000.0).contains(&exposure));
            ensure!(is_sane, "the `exposure` of {source} must be from 0.1 to 1000 milliseconds");
            let is_plain = camera.mode.is_none() && camera.exposure.is_none();
            ensure!(
                is_plain || matches!(source, Source::Device(_)),
                "`mode` and `exposure` are for webcams, not {source}"
            );
        }
        Ok(())
    }

    /// Each camera's name. Names that would be alike, as of `left/take.mp4` and `right/take.mp4`, are numbered.
    pub fn names(&self) -> Vec<String> {
        let names: Vec<String> = self.cameras.iter().map(capture::Settings::name).collect();
        let is_shared = |name: &String| names.iter().filter(|other| *other == name).count() > 1;
        let unique =
            |(name, number): (&String, u32)| if is_shared(name) { format!("{name} ({number})") } else { name.clone() };
        names.iter().zip(1..).map(unique).collect()
    }

    /// Whether any camera is a webcam or a stream.
    pub fn is_live(&self) -> bool {
        self.cameras.iter().any(|camera| camera.source.file().is_none())
    }

    /// The files that are read, and that no output may replace.
    pub fn inputs(&self) -> Vec<&Path> {
        let settings = [&self.calibration, &self.lenses, &self.dancer, &self.avatar].map(Option::as_deref);
        self.cameras.iter().map(|camera| camera.source.file()).chain(settings).flatten().collect()
    }

    fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let Self { calibration, lenses, dancer, avatar, cameras, pose, output, .. } = self;
        let videos = cameras.iter_mut().filter_map(|camera| match &mut camera.source {
            Source::File(path) => Some(path),
            _ => None,
        });
        let optional = [calibration, lenses, dancer, avatar, &mut pose.assets, &mut output.record];
        optional.into_iter().flatten().chain([&mut output.takes]).chain(videos)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &str = include_str!("../config/show.toml");

    /// The example with every commented key switched on.
    fn everything() -> String {
        let is_key = |line: &&str| line.split_once(" = ").is_some_and(|(key, _)| !key.contains(' '));
        EXAMPLE.lines().flat_map(|line| [line.strip_prefix("# ").filter(is_key).unwrap_or(line), "\n"]).collect()
    }

    #[test]
    fn a_full_config_survives_saving_and_keeps_its_paths_relative() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second] = ["first.toml", "second.toml"].map(|name| folder.path().join(name));
        std::fs::write(&first, format!("\u{feff}{}", everything().replace('\n', "\r\n"))).unwrap();
        let config = Config::read(&first).unwrap();
        assert_eq!(config.avatar, Some(folder.path().join("avatar.vrm")));
        config.write(&second).unwrap();
        assert_eq!(Config::read(&second).unwrap(), config);
        assert!(std::fs::read_to_string(second).unwrap().contains("avatar = \"avatar.vrm\""));
    }

    #[test]
    fn an_error_names_the_key() {
        for (text, key) in [
            ("hieght = 1.7", "hieght"),
            ("height = 172", "height"),
            ("height = nan", "height"),
            ("[pose]\nquality = \"great\"", "quality"),
            ("[[camera]]\nsource = \"0\"\nrotation = 45", "rotation"),
            ("[[camera]]\nsource = \"a.mp4\"\nexposure = 8", "exposure"),
            ("version = 2\nfuture = true", "newer"),
        ] {
            let message = format!("{:#}", Config::parse(text).unwrap_err());
            assert!(message.contains(key), "{message}");
        }
    }

    #[test]
    fn a_mangled_config_is_refused_or_valid() {
        let (mut random, text) = (fastrand::Rng::with_seed(4), everything());
        for _ in 0..500 {
            let mut bytes = text.as_bytes().to_vec();
            bytes[random.usize(..text.len())] = *random.choice(b"0-9\"[]=\n.e").unwrap();
            if let Ok(config) = Config::parse(&String::from_utf8_lossy(&bytes)) {
                assert_eq!(Config::parse(&toml::to_string(&config).unwrap()).unwrap(), config);
            }
        }
    }
}
