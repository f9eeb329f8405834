//! The pose model: BlazePose, translated from TFLite and run in ONNX Runtime.

mod aim;
mod assets;
mod detector;
mod estimator;
mod landmarks;
mod network;
mod sample;
mod strip;
#[cfg(test)]
mod tests;
mod translate;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use assets::{Assets, Model};
pub use estimator::Estimator;
pub use network::forbid_telemetry;
use network::{Graph, Network};
use ort::environment::Environment;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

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
    translated: Arc<[Mutex<Option<Graph>>; Model::ALL.len()]>,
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
        let outputs = if model == Model::Detector { &detector::OUTPUTS[..] } else { &landmarks::OUTPUTS[..] };
        // An accelerator wants fixed shapes and floats.
        let lean = matches!(model, Model::Lite | Model::Full) && self.provider == Provider::Cpu;
        let graph = match &mut *self.translated[model as usize].lock() {
            Some(graph) => graph.clone(),
            slot => slot
                .insert(Graph { onnx: translate::translate(&self.assets.read(model)?, outputs, lean)?, lean })
                .clone(),
        };
        Network::new(&self.environment, &graph, self.provider, self.threads)
    }
}
