//! What a config says about the dancer and the cameras' geometry.

use anyhow::Result;
use tracing::warn;

use crate::body::Dancer;
use crate::calibrate::{Calibration, LONGEST_LAG, Request};
use crate::config::Config;
use crate::formats::calibration::{self, Feed};

/// A height that differs by more than this many metres is another dancer's.
const SAME_HEIGHT: f64 = 0.02;

/// The config's dancer, given the one whom the calibration measured.
pub fn dancer(config: &Config, measured: Dancer) -> Result<Dancer> {
    let saved = config.dancer.as_deref().map_or(Ok(measured), calibration::read_dancer)?;
    let Some(height) = config.height else { return Ok(saved) };
    let is_same = saved.height.is_some_and(|saved| (saved - height).abs() <= SAME_HEIGHT);
    Ok(Dancer { height: Some(height), lengths: saved.lengths.filter(|_| is_same) })
}

/// The config's calibration, if it has one, for frames of these sizes. Cameras past the end of
/// `sizes` keep the size in the file.
pub fn calibration(config: &Config, sizes: &[[u32; 2]]) -> Result<Option<Calibration>> {
    let Some(path) = config.calibration.as_deref().filter(|_| !config.cameras.is_empty()) else { return Ok(None) };
    let mut calibration = calibration::read(path)?.calibration(&feeds(config, sizes))?;
    if config.is_live() {
        // Live frames are stamped by one clock, whatever the recordings that were calibrated did.
        let recorded = std::mem::take(&mut calibration.recorded);
        for camera in &mut calibration.cameras {
            (camera.time_offset, camera.time_drift) = (if recorded { 0.0 } else { camera.time_offset }, 0.0);
            // A file that we did not write does not say where its offsets come from.
            if camera.time_offset.abs() > LONGEST_LAG {
                warn!(
                    "ignoring camera {}'s time offset of {:.1} s, which fits only a recording",
                    camera.name, camera.time_offset
                );
                camera.time_offset = 0.0;
            }
        }
    }
    Ok(Some(Calibration { dancer: dancer(config, calibration.dancer)?, ..calibration }))
}

/// What is known before the cameras are calibrated.
pub fn request(config: &Config, sizes: &[[u32; 2]]) -> Result<Request> {
    let read_lenses = |path| calibration::read(path)?.lenses(&feeds(config, sizes));
    let lenses = config.lenses.as_deref().map(read_lenses).transpose()?;
    let dancer = dancer(config, Dancer::default())?;
    Ok(Request { names: config.names(), lenses, dancer, live: config.is_live() })
}

/// Says so if a calibration will rest on a guessed height.
pub fn mention_assumed_height(request: &Request) {
    if request.dancer.height.is_none() {
        warn!("assuming that the dancer is {:.2} m tall; give --height for a true scale", Dancer::ASSUMED_HEIGHT);
    }
}

fn feeds(config: &Config, sizes: &[[u32; 2]]) -> Vec<Feed> {
    config.names().into_iter().enumerate().map(|(index, name)| Feed { name, size: sizes.get(index).copied() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calibrate::synthetic;
    use crate::camera::Camera;
    use crate::capture::{Settings, Source};

    #[test]
    fn an_offset_between_recordings_is_not_applied_to_live_feeds_but_a_streams_lag_is() {
        let (folder, mut cameras) = (tempfile::tempdir().unwrap(), synthetic::cameras());
        let path = folder.path().join("cameras.toml");
        let (file, stream) = (Source::File("a.mp4".into()), Source::Stream("http://127.0.0.1/a".into()));
        let cases = [
            (true, &file, -0.25, -0.25),
            (true, &stream, -0.25, 0.0),
            (false, &stream, -0.25, -0.25),
            (false, &stream, -5.0, 0.0),
        ];
        for (recorded, source, given, offset) in cases {
            cameras[1].time_offset = given;
            let saved = Calibration { cameras: cameras.clone(), recorded, ..Calibration::default() };
            calibration::write(&path, &saved).unwrap();
            let named = |camera: &Camera| Settings { name: Some(camera.name.clone()), ..source.clone().into() };
            let config = Config {
                cameras: cameras.iter().map(named).collect(),
                calibration: Some(path.clone()),
                ..Config::default()
            };
            assert_eq!(super::calibration(&config, &[]).unwrap().unwrap().cameras[1].time_offset, offset);
        }
    }
}
