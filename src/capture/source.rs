//! What the user names as a camera.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::{Device, ffmpeg, webcam};

const SCHEMES: [&str; 4] = ["rtsp", "rtsps", "http", "https"];

/// Where frames come from. It displays without a stream's password, and is stored whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "String")]
pub enum Source {
    /// A webcam, by the index or name that [`devices`](super::devices) gives, or its path in `/dev`.
    Device(String),
    /// A video file.
    File(PathBuf),
    /// An RTSP or HTTP URL.
    Stream(String),
}

impl Source {
    /// A device's name, a file's stem, or a stream's host and path.
    pub fn name(&self) -> String {
        match self {
            Self::Device(name) => name.clone(),
            Self::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            Self::Stream(url) => {
                // A password may be before the host, in the query, or in the path as `password=…`.
                let address = url.split_once("://").map_or(&**url, |(_, rest)| rest);
                let path = address.find('/').unwrap_or(address.len());
                let address = &address[..address[path..].find(['?', '=']).map_or(address.len(), |end| path + end)];
                let address = address.rsplit_once('@').map_or(address, |(_, rest)| rest);
                address.split('?').next().unwrap_or_default().trim_end_matches('/').to_owned()
            }
        }
    }

    /// The path of a video file.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            _ => None,
        }
    }

    /// Whether it is a URL that may hold a password.
    pub fn has_secret(&self) -> bool {
        matches!(self, Self::Stream(url) if url.contains(['@', '?', '=']))
    }

    /// The same source, with a webcam that is plugged in given by its stable name, since its index
    /// changes when it is plugged in again.
    pub fn pinned(&self) -> Self {
        self.device().map_or_else(|_| self.clone(), |device| Self::Device(device.name))
    }

    /// The webcam, if this is one and it is plugged in.
    pub fn device(&self) -> Result<Device> {
        let Self::Device(name) = self else { bail!("{self} is not a webcam") };
        webcam::find(name).with_context(|| format!("cannot open {self}"))
    }

    /// Refuses a source that waiting will not bring: a file that is missing, or anything that needs
    /// ffmpeg where that is missing.
    pub fn check(&self) -> Result<()> {
        let check = || match self {
            Self::Device(_) => Ok(()),
            Self::File(path) => ffmpeg::check_file(path).and_then(|()| ffmpeg::check_installed()),
            Self::Stream(_) => ffmpeg::check_installed(),
        };
        check().with_context(|| format!("cannot open {self}"))
    }
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Err("give a camera's index or name, a video file, or an rtsp:// or http:// URL".into());
        }
        if let Some((scheme, rest)) = text.trim().split_once("://") {
            let scheme = scheme.to_lowercase();
            return match SCHEMES.contains(&&*scheme) {
                true => Ok(Self::Stream(format!("{scheme}://{rest}"))),
                false => Err(format!("{scheme}:// is not a kind of stream that duetcap reads; use rtsp:// or http://")),
            };
        }
        // Camera names hold dots too ("USB2.0 Camera"), but do not end like a file.
        let path = Path::new(text);
        let ends_like_a_file = path.extension().and_then(|end| end.to_str()).is_some_and(|end| {
            (2..=5).contains(&end.len())
                && end.chars().all(|letter| letter.is_ascii_alphanumeric())
                && end.chars().any(|letter| letter.is_ascii_alphabetic())
        });
        let is_index = text.parse::<u32>().is_ok();
        let is_device = is_index || text.starts_with("/dev/v") || !(ends_like_a_file || path.exists());
        Ok(if is_device { Self::Device(text.trim().into()) } else { Self::File(path.into()) })
    }
}

/// A source in a config file, where an index needs no quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a camera's index or name, a video file, or a URL")]
enum Written {
    Index(u32),
    Text(String),
}

impl TryFrom<Written> for Source {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::Index(index) => Ok(Self::Device(index.to_string())),
            Written::Text(text) => text.parse(),
        }
    }
}

impl From<Source> for String {
    fn from(source: Source) -> Self {
        match source {
            Source::Device(text) | Source::Stream(text) => text,
            Source::File(path) => path.to_string_lossy().into_owned(),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Device(name) => write!(out, "camera \"{name}\""),
            Self::File(path) => path.display().fmt(out),
            Self::Stream(_) => write!(out, "the stream at {}", self.name()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_told_apart() {
        for name in ["0", "USB2.0 Camera", "HD Webcam @ 1-2:1.0", "/dev/video2", "Cam v1.10"] {
            assert_eq!(name.parse(), Ok(Source::Device(name.into())));
        }
        for path in ["missing.MP4", "テイク 1/a.mov", "10:30.mkv"] {
            assert_eq!(path.parse(), Ok(Source::File(path.into())));
        }
        assert_eq!("RTSP://cam/Live".parse(), Ok(Source::Stream("rtsp://cam/Live".into())));
        assert!("ftp://cam".parse::<Source>().is_err() && " ".parse::<Source>().is_err());
    }

    #[test]
    fn a_password_is_never_shown() {
        for url in ["admin:p@ss/w@cam:554/live", "cam:554/live?user=a@b&key=secret", "cam:554/live=a&password=b"] {
            assert_eq!(Source::Stream(format!("rtsp://{url}")).to_string(), "the stream at cam:554/live");
        }
    }
}
