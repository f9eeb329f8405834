//! One model running in ONNX Runtime.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use ort::environment::Environment;
use ort::ep;
use ort::session::{Session, SessionOutputs};
use ort::value::{Tensor, TensorRef};

use super::Provider;
use super::strip::Strip;

/// Loads the runtime. A process can do so only once, so later calls return the first result.
pub fn environment(library: &Path) -> Result<Environment> {
    static LOADED: OnceLock<Result<Environment, String>> = OnceLock::new();
    let load = || {
        forbid_telemetry();
        let builder = ort::init_from(library).map_err(|error| error.to_string())?;
        builder.with_telemetry(false).build().map_err(|error| error.to_string())
    };
    LOADED.get_or_init(load).clone().map_err(|cause| {
        anyhow!("cannot load {}: {cause}. Delete it, or replace it with ONNX Runtime 1.22 or later", library.display())
    })
}

/// Stops the runtime's official builds from reporting to their maker, which they do unless this
/// variable is set. Loading the models calls it; a program with threads should call it first thing
/// in `main`, because C code on another thread may be reading the environment.
pub fn forbid_telemetry() {
    const SWITCH: &str = "ORT_DISABLE_TELEMETRY";
    if std::env::var_os(SWITCH).is_none_or(|value| value != "1") {
        // SAFETY: see above; Rust's own accesses to the environment are synchronised.
        unsafe { std::env::set_var(SWITCH, "1") };
    }
}

/// A translated model.
#[derive(Clone)]
pub struct Graph {
    pub onnx: Vec<u8>,
    /// Whether it takes a strip of its image in place of the whole.
    pub lean: bool,
}

/// A session with its input.
pub struct Network {
    session: Session,
    pub lean: bool,
    /// Three planes.
    pub image: Vec<f32>,
}

impl Network {
    pub fn new(environment: &Environment, graph: &Graph, provider: Provider, threads: usize) -> Result<Self> {
        let plain = |error: ort::Error<_>| anyhow!("{error}");
        let mut builder = Session::builder(environment)?
            .with_intra_threads(threads)
            .map_err(plain)?
            .with_intra_op_spinning(false)
            .map_err(plain)?
            // A pattern is allocated at each shape's second run, which may be hours into a show.
            .with_memory_pattern(false)
            .map_err(plain)?;
        let accelerator = match provider {
            Provider::Cpu => None,
            Provider::Cuda => Some(ep::CUDA::default().build()),
            Provider::Directml => Some(ep::DirectML::default().build()),
            Provider::Coreml => Some(ep::CoreML::default().build()),
        };
        if let Some(accelerator) = accelerator {
            builder = builder.with_execution_providers([accelerator.error_on_failure()]).map_err(|cause| {
                anyhow!(
                    "the {provider:?} provider is not available: use `--provider cpu`, or pass --assets a folder \
                     with a build of ONNX Runtime that has it ({cause})"
                )
            })?;
        }
        Ok(Self { session: builder.commit_from_memory(&graph.onnx)?, lean: graph.lean, image: Vec::new() })
    }

    /// Runs the model on `image`, which has this many rows, and for a lean model the strip's columns.
    pub fn run(&mut self, rows: usize, strip: &Strip) -> Result<SessionOutputs<'_>> {
        let image = TensorRef::from_array_view(([1, 3, rows, self.image.len() / 3 / rows], self.image.as_slice()))?;
        Ok(if self.lean {
            let (widening, narrowing) = (Tensor::from_array(strip.widening())?, Tensor::from_array(strip.narrowing())?);
            self.session.run(ort::inputs![image, widening, narrowing])?
        } else {
            self.session.run(ort::inputs![image])?
        })
    }
}

/// The logistic function, which turns the models' logits into beliefs.
pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}
