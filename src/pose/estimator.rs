//! Follows the dancer through one camera's frames.

use anyhow::Result;

use super::aim::{self, Aim};
use super::assets::Model;
use super::network::Network;
use super::sample::Grid;
use super::strip::Strip;
use super::{Models, Quality, detector, landmarks};
use crate::frame::Frame;
use crate::view::{Crop, Sighting, View};

/// Below this belief, a crop holds nobody.
const LEAST_SCORE: f32 = 0.5;

/// Follows the dancer through one camera's frames.
pub struct Estimator {
    quality: Quality,
    landmarks: Network,
    detector: Network,
    /// The crop that the last sighting asks for.
    next: Option<Crop>,
    aim: Aim,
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
        Ok(Self { quality, landmarks, detector, next: None, aim: Aim::new(), search: (0, 0) })
    }

    /// Looks for the dancer in `crop`. Without one it follows its own last sighting or, when that
    /// is lost, searches the frame.
    pub fn estimate(&mut self, camera: usize, frame: &Frame, crop: Option<Crop>) -> Result<View> {
        let sighting = match crop.or(self.next) {
            Some(crop) => self.look(frame, crop)?,
            None => self.search(frame)?,
        };
        self.aim.record(frame.time, sighting.as_ref());
        Ok(View { camera, time: frame.time, size: frame.size, sighting })
    }

    fn look(&mut self, frame: &Frame, crop: Crop) -> Result<Option<Sighting>> {
        let grid = Grid::new(&crop, landmarks::SIDE, false);
        let strip = if self.landmarks.lean { self.aim.strip(&grid, frame.time) } else { Strip::WHOLE };
        let mut locate = |strip: &Strip, flip| landmarks::locate(&mut self.landmarks, frame, crop, strip, flip);
        let (mut sighting, mut next) = locate(&strip, false)?;
        if strip != Strip::WHOLE && (sighting.score < LEAST_SCORE || !aim::is_clear(&sighting, &grid, &strip)) {
            (sighting, next) = locate(&Strip::WHOLE, false)?;
        }
        self.next = (sighting.score >= LEAST_SCORE).then_some(next);
        if self.quality == Quality::Best && self.next.is_some() {
            let (second, _) = locate(&Strip::WHOLE, true)?;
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
        let (_, crop) = landmarks::locate(&mut self.landmarks, frame, rough, &Strip::WHOLE, false)?;
        let sighting = self.look(frame, crop)?;
        if sighting.is_some() {
            self.search = (window, 0);
        }
        Ok(sighting)
    }
}
