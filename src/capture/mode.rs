//! A webcam's size, rate and encoding, and the order in which to try them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How a webcam sends its frames, with the least USB bandwidth first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    /// One JPEG to a frame.
    Mjpeg,
    /// Raw, 12 bits to a pixel.
    Nv12,
    /// Raw, 16 bits to a pixel.
    Yuyv,
}

impl Encoding {
    pub(super) const ALL: [Self; 3] = [Self::Mjpeg, Self::Nv12, Self::Yuyv];

    fn name(self) -> &'static str {
        ["mjpeg", "nv12", "yuyv"][self as usize]
    }
}

/// One way that a webcam can run, written as `1280x720@30 mjpeg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Mode {
    /// Width and height in pixels.
    pub size: [u32; 2],
    /// Frames per second.
    pub rate: u32,
    /// The encoding; none leaves the choice open.
    pub encoding: Option<Encoding>,
}

impl Mode {
    /// A dancer fills about 500 rows of 720, twice what the pose model looks at.
    const USUAL: Self = Self { size: [1280, 720], rate: 30, encoding: None };

    /// The offered modes in the order to try them. The first is the one asked for, or the nearest
    /// to the usual one, and each later one needs less bandwidth than all before it.
    pub(super) fn candidates(offered: &[Self], asked: Option<Self>) -> Vec<Self> {
        let aim = asked.unwrap_or(Self::USUAL);
        // Half the rate costs a dance far more than half the pixels do.
        let distance = |mode: &Self| {
            let rate = (f64::from(mode.rate) / f64::from(aim.rate)).ln();
            let other_encoding = aim.encoding.is_some_and(|encoding| mode.encoding != Some(encoding));
            (mode.pixels() / aim.pixels()).ln().abs() + rate.max(-4.0 * rate) + f64::from(other_encoding)
        };
        let mut modes = offered.to_vec();
        modes.sort_by(|a, b| distance(a).total_cmp(&distance(b)).then(a.encoding.cmp(&b.encoding)));
        let mut least = f64::INFINITY;
        modes.retain(|mode| {
            let lighter = mode.bandwidth() < least;
            least = least.min(mode.bandwidth());
            lighter
        });
        modes
    }

    /// Whether an offered mode is what this one asks for.
    pub(super) fn is_met_by(self, offered: Self) -> bool {
        Self { encoding: self.encoding.or(offered.encoding), ..self } == offered
    }

    fn pixels(self) -> f64 {
        f64::from(self.size[0]) * f64::from(self.size[1])
    }

    /// Bits per second, roughly.
    fn bandwidth(self) -> f64 {
        let bits_per_pixel = match self.encoding {
            Some(Encoding::Mjpeg) => 3.0,
            Some(Encoding::Nv12) => 12.0,
            _ => 16.0,
        };
        self.pixels() * f64::from(self.rate) * bits_per_pixel
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase();
        let parse = || {
            let mut words = lower.split(['x', '@', ' ']).filter(|word| !word.is_empty());
            let mut number = || words.next()?.parse().ok().filter(|&number| number > 0);
            let (size, rate) = ([number()?, number()?], number()?);
            let encoding = match words.next() {
                Some(word) => Some(Encoding::ALL.into_iter().find(|encoding| encoding.name() == word)?),
                None => None,
            };
            words.next().is_none().then_some(Self { size, rate, encoding })
        };
        parse().ok_or_else(|| format!("\"{text}\" is not a mode such as \"1280x720@30\" or \"640x480@60 mjpeg\""))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}x{}@{}", self.size[0], self.size[1], self.rate)?;
        self.encoding.map_or(Ok(()), |encoding| write!(out, " {}", encoding.name()))
    }
}

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Mode> for String {
    fn from(mode: Mode) -> Self {
        mode.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(offered: &str, asked: Option<&str>) -> String {
        let offered: Vec<Mode> = offered.split(',').map(|mode| mode.parse().unwrap()).collect();
        let modes = Mode::candidates(&offered, asked.map(|mode| mode.parse().unwrap()));
        modes.iter().map(Mode::to_string).collect::<Vec<_>>().join(",")
    }

    #[test]
    fn mjpeg_comes_first_and_then_lighter_modes() {
        let offered = "640x480@30 yuyv,1280x720@30 yuyv,1920x1080@30 mjpeg,1280x720@30 mjpeg,640x480@30 mjpeg";
        assert_eq!(order(offered, None), "1280x720@30 mjpeg,640x480@30 mjpeg");
        assert!(order(offered, Some("1280X720@30 YUYV")).starts_with("1280x720@30 yuyv,1280x720@30 mjpeg"));
    }

    #[test]
    fn a_full_rate_beats_a_full_size() {
        assert!(order("1280x720@10 yuyv,640x480@30 yuyv", None).starts_with("640x480@30"));
    }

    #[test]
    fn whatever_parses_prints_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["640", "0", "x", "X", "@", " ", "30", "nv12", "99999999999", "é"];
        let texts = (0..50_000).map(|_| (0..random.usize(..8)).map(|_| pieces[random.usize(..10)]).collect::<String>());
        let modes: Vec<Mode> = texts.filter_map(|text| text.parse().ok()).collect();
        assert!(!modes.is_empty());
        assert!(modes.iter().all(|mode| mode.to_string().parse() == Ok(*mode)));
    }
}
