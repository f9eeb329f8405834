//! Webcams, through nokhwa.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, anyhow, bail, ensure};
use nokhwa::utils::{
    ApiBackend, CameraFormat, CameraIndex, CameraInfo, ControlValueSetter, FrameFormat, KnownCameraControl,
    RequestedFormat, RequestedFormatType,
};
use nokhwa::{Buffer, Camera, NokhwaError};
use serde::Serialize;
use tracing::{info, warn};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

use super::{Encoding, Interrupt, MAX_SIDE, Mode, Settings};
use crate::frame::{Colour, Frame, Layout};

/// In the order of [`Encoding`].
const FORMATS: [FrameFormat; 3] = [FrameFormat::MJPEG, FrameFormat::NV12, FrameFormat::YUYV];
/// A driver's timestamp that makes a frame older than this many seconds is on some other clock.
const MAX_AGE: f64 = 1.0;
/// Corrupt frames in a row, about a second's worth, after which the camera counts as failed.
const MAX_CORRUPT: usize = 30;

/// A webcam that is plugged in.
#[derive(Clone, Debug, Serialize)]
pub struct Device {
    /// Its number, which may change when it is plugged in again.
    pub index: u32,
    /// A name that lasts: the model, with the port where there are two of that model.
    pub name: String,
    #[serde(skip)]
    model: String,
    #[serde(skip)]
    model_and_port: String,
}

/// The webcams that are plugged in.
pub fn devices() -> Result<Vec<Device>> {
    // macOS asks the user for permission here.
    nokhwa::nokhwa_initialize(|_| {});
    let found = nokhwa::query(ApiBackend::Auto).map_err(explain)?;
    let mut devices: Vec<Device> = found
        .iter()
        .filter_map(|info| {
            let (index, model) = (info.index().as_index().ok()?, info.human_name().trim().to_owned());
            Some(Device { index, name: model.clone(), model_and_port: format!("{model} @ {}", port(info)?), model })
        })
        .collect();
    devices.sort_by_key(|device| device.index);
    let models: Vec<String> = devices.iter().map(|device| device.model.clone()).collect();
    for device in &mut devices {
        if models.iter().filter(|model| **model == device.model).count() > 1 {
            device.name = device.model_and_port.clone();
        }
    }
    Ok(devices)
}

/// Where a camera is plugged in; none for a node that carries a camera's metadata and no picture.
fn port(info: &CameraInfo) -> Option<String> {
    if !cfg!(target_os = "linux") {
        return Some(info.misc());
    }
    let node = std::path::PathBuf::from(format!("/sys/class/video4linux/video{}", info.index()));
    let is_first = std::fs::read_to_string(node.join("index")).map_or(true, |index| index.trim() == "0");
    let bus = std::fs::read_link(node.join("device")).unwrap_or(node);
    is_first.then(|| bus.file_name().unwrap_or_default().to_string_lossy().into_owned())
}

/// The one camera with this index, name or path.
pub(super) fn find(name: &str) -> Result<Device> {
    let node = std::fs::canonicalize(name).ok();
    let index = node.as_ref().and_then(|node| node.to_str()?.strip_prefix("/dev/video")).unwrap_or(name).parse().ok();
    let mut devices = devices()?;
    devices.retain(|device| {
        index == Some(device.index)
            || device.model.eq_ignore_ascii_case(name)
            || device.model_and_port.eq_ignore_ascii_case(name)
    });
    ensure!(
        devices.len() < 2,
        "there are several of that name; choose \"{}\" or \"{}\"",
        devices[0].name,
        devices[1].name
    );
    devices.pop().ok_or_else(|| anyhow!("there is no such camera or file; plug it in, or see `duetcap cameras`"))
}

impl Device {
    /// The modes that duetcap can use. This opens the camera, so it fails while that is in use.
    pub fn modes(&self) -> Result<Vec<Mode>> {
        modes(&mut self.open()?)
    }

    fn open(&self) -> Result<Camera> {
        let any = RequestedFormat::with_formats(RequestedFormatType::None, &FORMATS);
        let open = || Camera::new(CameraIndex::Index(self.index), any);
        // nokhwa rejects its own choice when the new size resets the rate; the second time, it sticks.
        open().or_else(|_| open()).map_err(explain)
    }
}

fn modes(camera: &mut Camera) -> Result<Vec<Mode>> {
    let formats = camera.compatible_camera_formats().map_err(explain)?;
    let mut modes: Vec<Mode> = formats
        .iter()
        .filter_map(|format| {
            let encoding = Encoding::ALL.into_iter().find(|&encoding| FORMATS[encoding as usize] == format.format())?;
            Some(Mode { size: [format.width(), format.height()], rate: format.frame_rate(), encoding: Some(encoding) })
        })
        .filter(|mode| mode.rate > 0 && mode.size.iter().all(|side| (1..=MAX_SIDE).contains(side)))
        .collect();
    modes.sort();
    modes.dedup();
    Ok(modes)
}

pub struct Webcam {
    camera: Camera,
    waker: super::waker::Waker,
}

impl Webcam {
    /// Starts the best mode that streams. Cameras on one USB bus share its bandwidth, and the
    /// second to start is refused a mode that does not fit.
    pub fn open(name: &str, settings: &Settings) -> Result<Self> {
        let device = find(name)?;
        let offered = modes(&mut device.open()?)?;
        if let Some(asked) = settings.mode {
            ensure!(offered.iter().any(|&mode| asked.is_met_by(mode)), "it has no mode {asked}; see `duetcap cameras`");
        }
        let mut refusal = None;
        for mode in Mode::candidates(&offered, settings.mode) {
            match start(&device, mode) {
                Ok(mut camera) => {
                    match refusal {
                        Some(cause) => warn!("camera \"{}\" fell back to {mode}: {cause}", device.name),
                        None => info!("camera \"{}\" runs at {mode}", device.name),
                    }
                    expose(&mut camera, settings.exposure);
                    return Ok(Self { camera, waker: Default::default() });
                }
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        Err(refusal.unwrap_or_else(|| anyhow!("it offers no MJPEG, YUYV or NV12 mode")))
    }

    /// Fills a frame, passing over corrupt ones.
    pub fn read(&mut self, frame: &mut Frame) -> Result<()> {
        for _ in 0..MAX_CORRUPT {
            let buffer = self.camera.frame().map_err(explain)?;
            let wall_clock = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            let age = buffer.capture_timestamp().and_then(|captured| wall_clock.checked_sub(captured));
            frame.time = super::now() - age.map(|age| age.as_secs_f64()).filter(|&age| age < MAX_AGE).unwrap_or(0.0);
            if unpack(&buffer, frame).is_some() {
                return Ok(());
            }
        }
        bail!("it sends only corrupt frames; try another cable, port or mode")
    }

    pub fn interrupt(&self) -> Interrupt {
        self.waker.interrupt()
    }
}

/// Opens the camera in a mode and takes one frame, since that is when the bus is asked.
fn start(device: &Device, mode: Mode) -> Result<Camera> {
    let format = FORMATS[mode.encoding.unwrap_or(Encoding::Mjpeg) as usize];
    let exact = RequestedFormatType::Exact(CameraFormat::new_from(mode.size[0], mode.size[1], format, mode.rate));
    let mut camera = device.open()?;
    camera.set_camera_requset(RequestedFormat::with_formats(exact, &FORMATS)).map_err(explain)?;
    camera.open_stream().and_then(|()| camera.frame()).map_err(explain)?;
    Ok(camera)
}

/// Sets the exposure in milliseconds, or hands it back to the camera.
fn expose(camera: &mut Camera, milliseconds: Option<f64>) {
    // V4L2's controls: the exposure mode, and the time in units of 0.1 ms.
    const MODE: KnownCameraControl = KnownCameraControl::Other(0x009a_0901);
    const TIME: KnownCameraControl = KnownCameraControl::Other(0x009a_0902);
    const MANUAL: i64 = 1;
    const AUTOMATIC: i64 = 3;
    let mut set = |control, value| camera.set_camera_control(control, ControlValueSetter::Integer(value)).is_ok();
    let Some(milliseconds) = milliseconds else {
        let _ = cfg!(target_os = "linux") && set(MODE, AUTOMATIC);
        return;
    };
    let accepted = match cfg!(target_os = "linux") {
        true => set(MODE, MANUAL) && set(TIME, (milliseconds * 10.0).round() as i64),
        // Windows counts in powers of two of a second, and nokhwa cannot set a time on macOS.
        false => cfg!(windows) && set(KnownCameraControl::Exposure, (milliseconds / 1000.0).log2().round() as i64),
    };
    if !accepted {
        warn!("camera \"{}\" does not take an exposure of {milliseconds} ms", camera.info().human_name());
    }
}

/// Moves a driver's buffer into a frame; none if it is corrupt.
fn unpack(buffer: &Buffer, frame: &mut Frame) -> Option<()> {
    frame.size = [buffer.resolution().width(), buffer.resolution().height()];
    (frame.layout, frame.colour) = match buffer.source_frame_format() {
        FrameFormat::YUYV => (Layout::Yuyv, Colour::Bt601),
        FrameFormat::NV12 => (Layout::Nv12, Colour::Bt601),
        _ => (Layout::Interleaved, Colour::Jpeg),
    };
    frame.bytes.resize(frame.layout.bytes(frame.size), 0);
    if frame.colour != Colour::Jpeg {
        let length = frame.bytes.len();
        frame.bytes.copy_from_slice(buffer.buffer().get(..length)?);
        return Some(());
    }
    // Strict, to refuse a frame that was cut short. Colour is converted later, for the crop alone.
    let options = DecoderOptions::default().set_strict_mode(true).jpeg_set_out_colorspace(ColorSpace::YCbCr);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(buffer.buffer()), options);
    decoder.decode_into(&mut frame.bytes).ok()?;
    (decoder.dimensions()? == (frame.size[0] as usize, frame.size[1] as usize)).then_some(())
}

/// Adds the cure to the faults that have one. nokhwa keeps only the text of a system error.
fn explain(error: NokhwaError) -> anyhow::Error {
    let text = error.to_string();
    let cures = [
        ("No space left", "its USB bus has too little bandwidth; move one camera to a port on another controller"),
        ("Permission denied", "permission denied; run `sudo usermod -aG video $USER` and log in again"),
        ("busy", "it is in use; close the other program that has it"),
        ("No such device", "it was unplugged"),
        ("Interrupted", "it stopped sending"),
    ];
    cures
        .into_iter()
        .find(|(sign, _)| text.contains(sign))
        .map_or_else(|| anyhow!(text.clone()), |(_, cure)| anyhow!(cure))
}

#[cfg(test)]
mod tests {
    use nokhwa::utils::Resolution;

    use super::*;

    #[test]
    fn a_padded_jpeg_decodes_and_a_cut_one_is_refused() {
        let rgb: Vec<u8> = (0..64 * 48).flat_map(|pixel| [200, (pixel % 64) as u8 * 3, 40]).collect();
        let mut jpeg = Vec::new();
        jpeg_encoder::Encoder::new(&mut jpeg, 85).encode(&rgb, 64, 48, jpeg_encoder::ColorType::Rgb).unwrap();
        let mut frame = super::super::blank();
        let buffer = |bytes: &[u8]| Buffer::new(Resolution::new(64, 48), bytes, FrameFormat::MJPEG);
        assert!(unpack(&buffer(&[&jpeg[..], &[0; 999]].concat()), &mut frame).is_some());
        assert!(frame.thumbnail(1).1.iter().zip(&rgb).all(|(got, sent)| got.abs_diff(*sent) < 12));
        assert!(unpack(&buffer(&jpeg[..jpeg.len() - 150]), &mut frame).is_none());
    }

    #[test]
    fn a_full_usb_bus_is_named() {
        let error = NokhwaError::ReadFrameError("No space left on device (os error 28)".into());
        assert!(explain(error).to_string().contains("USB bus"));
    }
}
