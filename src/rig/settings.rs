//! The settings of rig extraction, which are also the `rig` command's flags.

use anyhow::{Result, ensure};
use nalgebra::Vector3;

/// A direction along one of a mesh file's axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[allow(missing_docs, reason = "the names say it all, and clap would print a line for each")]
pub enum Axis {
    #[value(alias = "+x")]
    X,
    #[value(alias = "+y")]
    Y,
    #[value(alias = "+z")]
    Z,
    #[value(name = "-x")]
    MinusX,
    #[value(name = "-y")]
    MinusY,
    #[value(name = "-z")]
    MinusZ,
}

impl Axis {
    /// The direction as a unit vector.
    pub fn vector(self) -> Vector3<f32> {
        Vector3::ith(self as usize % 3, if (self as usize) < 3 { 1.0 } else { -1.0 })
    }
}

/// How a rig is extracted. Lengths are in radii of the body at the place concerned.
#[derive(Clone, Copy, Debug, PartialEq, clap::Args)]
#[command(next_help_heading = "Extraction")]
#[group(skip)]
pub struct Settings {
    /// Seeds pushed in from the surface (100 to 20000)
    #[arg(long, value_name = "COUNT", default_value_t = Self::default().seeds)]
    pub seeds: usize,
    /// Rays cast from a seed at each step (8 to 512)
    #[arg(long, value_name = "COUNT", default_value_t = Self::default().rays)]
    pub rays: usize,
    /// The most steps that a seed takes (4 to 100)
    #[arg(long, value_name = "COUNT", default_value_t = Self::default().steps)]
    pub steps: usize,
    /// Skeleton points closer than this many local radii merge (0.2 to 5)
    #[arg(long, value_name = "RADII", default_value_t = Self::default().merge)]
    pub merge: f32,
    /// Branches shorter than this many local radii are cut (0 to 20)
    #[arg(long, value_name = "RADII", default_value_t = Self::default().prune)]
    pub prune: f32,
    /// The most bones that move one vertex (1 to 4)
    #[arg(long, value_name = "COUNT", default_value_t = Self::default().influences)]
    pub influences: usize,
    /// The axis that is up [default: found for a humanoid, else y]
    #[arg(long, value_name = "AXIS", allow_hyphen_values = true, ignore_case = true)]
    pub up: Option<Axis>,
    /// The axis that a humanoid faces [default: the way that its feet point]
    #[arg(long, value_name = "AXIS", allow_hyphen_values = true, ignore_case = true)]
    pub facing: Option<Axis>,
    /// Make a plain bone tree, even for a shape that looks human
    #[arg(long, conflicts_with = "facing")]
    pub plain: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seeds: 1000,
            rays: 24,
            steps: 10,
            merge: 1.0,
            prune: 2.3,
            influences: 4,
            up: None,
            facing: None,
            plain: false,
        }
    }
}

impl Settings {
    /// Refuses a value outside its range, by name.
    pub fn check(&self) -> Result<()> {
        let ranges = [
            ("seeds", self.seeds as f32, 100.0, 20_000.0),
            ("rays", self.rays as f32, 8.0, 512.0),
            ("steps", self.steps as f32, 4.0, 100.0),
            ("merge", self.merge, 0.2, 5.0),
            ("prune", self.prune, 0.0, 20.0),
            ("influences", self.influences as f32, 1.0, 4.0),
        ];
        for (name, value, least, most) in ranges {
            ensure!((least..=most).contains(&value), "{name} must be from {least} to {most}, not {value}");
        }
        let parallel = self.up.zip(self.facing).is_some_and(|(up, facing)| up.vector().dot(&facing.vector()) != 0.0);
        ensure!(!parallel, "up and facing must be different axes");
        Ok(())
    }
}
