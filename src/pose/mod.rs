//! The pose model: BlazePose, translated from TFLite and run in ONNX Runtime.

mod assets;
mod detector;
mod landmarks;
mod network;
mod sample;
mod translate;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use assets::{Assets, Model};
use network::Network;
pub use network::forbid_telemetry;
use ort::environment::Environment;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::frame::Frame;
use crate::view::{Crop, Sighting, View};

/// The trade between speed and accuracy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Quality {
    /// The lite model.
    Fast,
    /// The full model.
    #[default]
    Balanced,
    /// The heavy model, on each crop and on its mirror image.
    Best,
}

/// The hardware that runs the models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// The processor.
    #[default]
    Cpu,
    /// An NVIDIA card.
    Cuda,
    /// A graphics card, on Windows.
    Directml,
    /// Apple's accelerators.
    Coreml,
}

/// How the pose model is run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The trade between speed and accuracy.
    pub quality: Quality,
    /// A folder that holds the runtime and the models, so that nothing is downloaded.
    pub assets: Option<PathBuf>,
    /// The hardware to use.
    pub provider: Provider,
    /// Threads for each camera's model. Unset, two cameras share the cores.
    pub threads: Option<usize>,
}

/// The loaded runtime and the models, shared by every camera.
#[derive(Clone)]
pub struct Models {
    environment: Environment,
    assets: Assets,
    provider: Provider,
    threads: usize,
    /// Each model as ONNX, from its first use on.
    translated: Arc<[Mutex<Option<Vec<u8>>>; Model::ALL.len()]>,
}

impl Models {
    /// Loads the runtime, first downloading it and the models if they are not yet on this machine.
    pub fn load(settings: &Settings) -> Result<Self> {
        /// The models are too small to gain from more.
        const MOST_THREADS: usize = 8;
        let assets = Assets { folder: settings.assets.clone() };
        assets.path(Model::Detector)?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Self {
            environment: network::environment(&assets.runtime()?)?,
            assets,
            provider: settings.provider,
            threads: settings.threads.unwrap_or(cores / 2).clamp(1, MOST_THREADS),
            translated: Arc::default(),
        })
    }

    /// The paths of the runtime's library and of every model.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        std::iter::once(self.assets.runtime()).chain(Model::ALL.map(|model| self.assets.path(model))).collect()
    }

    fn network(&self, model: Model) -> Result<Network> {
        let (side, outputs) = match model {
            Model::Detector => (detector::SIDE, &detector::OUTPUTS[..]),
            _ => (landmarks::SIDE, &landmarks::OUTPUTS[..]),
        };
        let onnx = match &mut *self.translated[model as usize].lock() {
            Some(onnx) => onnx.clone(),
            slot => slot.insert(translate::translate(&self.assets.read(model)?, outputs)?).clone(),
        };
        Network::new(&self.environment, &onnx, side, self.provider, self.threads)
    }
}

/// Below this belief, a crop holds nobody.
const LEAST_SCORE: f32 = 0.5;

/// Follows the dancer through one camera's frames.
pub struct Estimator {
    quality: Quality,
    landmarks: Network,
    detector: Network,
    /// The crop that the last sighting asks for.
    next: Option<Crop>,
    /// The detector's window that last found the dancer, and the frames searched since.
    search: (usize, usize),
}

impl Estimator {
    /// Prepares the networks for one camera.
    pub fn new(models: &Models, quality: Quality) -> Result<Self> {
        let model = match quality {
            Quality::Fast => Model::Lite,
            Quality::Balanced => Model::Full,
            Quality::Best => Model::Heavy,
        };
        let (landmarks, detector) = (models.network(model)?, models.network(Model::Detector)?);
        Ok(Self { quality, landmarks, detector, next: None, search: (0, 0) })
    }

    /// Looks for the dancer in `crop`. Without one it follows its own last sighting or, when that
    /// is lost, searches the frame.
    pub fn estimate(&mut self, camera: usize, frame: &Frame, crop: Option<Crop>) -> Result<View> {
        let sighting = match crop.or(self.next) {
            Some(crop) => self.look(frame, crop)?,
            None => self.search(frame)?,
        };
        Ok(View { camera, time: frame.time, size: frame.size, sighting })
    }

    fn look(&mut self, frame: &Frame, crop: Crop) -> Result<Option<Sighting>> {
        let (mut sighting, next) = landmarks::locate(&mut self.landmarks, frame, crop, false)?;
        self.next = (sighting.score >= LEAST_SCORE).then_some(next);
        if self.quality == Quality::Best && self.next.is_some() {
            let (second, _) = landmarks::locate(&mut self.landmarks, frame, crop, true)?;
            landmarks::merge(&mut sighting, &second);
        }
        Ok(self.next.map(|_| sighting))
    }

    /// Tries one window a frame: every other time the one that last worked, and the rest in turn.
    fn search(&mut self, frame: &Frame) -> Result<Option<Sighting>> {
        let (favourite, tries) = self.search;
        let window = if tries % 2 == 0 { favourite } else { (favourite + tries.div_ceil(2)) % detector::WINDOWS };
        self.search.1 += 1;
        let Some(rough) = detector::detect(&mut self.detector, frame, window)? else { return Ok(None) };
        // The detector's crop is loose, so the model frames the body before its answer is taken.
        let (_, crop) = landmarks::locate(&mut self.landmarks, frame, rough, false)?;
        let sighting = self.look(frame, crop)?;
        if sighting.is_some() {
            self.search = (window, 0);
        }
        Ok(sighting)
    }
}
