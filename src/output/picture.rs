//! Camera frames as JPEG.

use anyhow::{Context, Result};
use jpeg_encoder::{Encoder, ImageBuffer, JpegColorType, SamplingFactor};
use nalgebra::{Matrix3x4, Matrix4, RowVector4};

use crate::frame::{Colour, Frame};

/// Colour factors are whole multiples of 2 to the minus this, which keeps a sum within 32 bits.
const FRACTION_BITS: u32 = 12;

/// Encodes every `step`-th pixel each way, at a quality from 1 to 100.
pub fn jpeg(frame: &Frame, step: u32, quality: u8) -> Result<Vec<u8>> {
    let [width, height] = frame.size.map(|side| u16::try_from(side.div_ceil(step)));
    let size = [width, height].map(Result::ok);
    let size = size[0].zip(size[1]).context("the picture is too large for JPEG")?;
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, quality);
    encoder.set_sampling_factor(SamplingFactor::R_4_2_0);
    encoder.encode_image(Rows { frame, step: step as usize, size, factors: jpeg_from_channels(frame.colour) })?;
    Ok(bytes)
}

/// For JPEG's Y, Cb and Cr in turn: the three channels' factors and a constant, in fixed point.
fn jpeg_from_channels(colour: Colour) -> [[i32; 4]; 3] {
    let affine = |colour: Colour| {
        let mut matrix = Matrix4::identity();
        let rows = Matrix3x4::from_rows(&colour.rgb_from_channels().map(RowVector4::from));
        matrix.fixed_rows_mut::<3>(0).copy_from(&rows);
        matrix
    };
    let matrix = affine(Colour::Jpeg).try_inverse().unwrap_or_default() * affine(colour);
    let scale = (1 << FRACTION_BITS) as f32;
    [0, 1, 2].map(|row| [0, 1, 2, 3].map(|column| (matrix[(row, column)] * scale).round() as i32))
}

/// Feeds the encoder straight from a frame's planes, with no RGB picture between.
struct Rows<'a> {
    frame: &'a Frame,
    step: usize,
    size: (u16, u16),
    factors: [[i32; 4]; 3],
}

impl ImageBuffer for Rows<'_> {
    fn get_jpeg_color_type(&self) -> JpegColorType {
        JpegColorType::Ycbcr
    }

    fn width(&self) -> u16 {
        self.size.0
    }

    fn height(&self) -> u16 {
        self.size.1
    }

    fn fill_buffers(&self, y: u16, buffers: &mut [Vec<u8>; 4]) {
        let start = buffers[0].len();
        for (buffer, plane) in buffers.iter_mut().zip(self.frame.layout.planes(self.frame.size)) {
            let row = &self.frame.bytes[plane.index(0, usize::from(y) * self.step)..];
            buffer.extend((0..usize::from(self.size.0)).map(|x| row[((x * self.step) >> plane.shift[0]) * plane.step]));
        }
        let [first, second, third, _] = buffers;
        for ((a, b), c) in first[start..].iter_mut().zip(&mut second[start..]).zip(&mut third[start..]) {
            let channels = [*a, *b, *c].map(i32::from);
            [*a, *b, *c] = self.factors.map(|row| {
                let sum = row[0] * channels[0] + row[1] * channels[1] + row[2] * channels[2] + row[3];
                ((sum + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS).clamp(0, 255) as u8
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::Layout;

    #[test]
    fn every_layout_and_colour_decodes_to_the_frame() {
        let size = [70, 38];
        for (layout, colour) in [
            (Layout::Interleaved, Colour::Rgb),
            (Layout::I420, Colour::Bt709),
            (Layout::Nv12, Colour::Bt601),
            (Layout::Yuyv, Colour::Jpeg),
        ] {
            let mut frame = Frame { time: 0.0, size, layout, colour, bytes: vec![0; layout.bytes(size)] };
            let [first, second, third] = layout.planes(size);
            for (x, y) in (0..70).flat_map(|x| (0..38).map(move |y| (x, y))) {
                frame.bytes[first.index(x, y)] = (90 + x) as u8;
                frame.bytes[second.index(x, y)] = (100 + y / 2) as u8;
                frame.bytes[third.index(x, y)] = 150;
            }
            for step in [1, 3] {
                let decoded = image::load_from_memory(&jpeg(&frame, step, 95).unwrap()).unwrap().to_rgb8();
                let (size, expected) = frame.thumbnail(step);
                assert_eq!([decoded.width(), decoded.height()], size);
                let worst = decoded.iter().zip(&expected).map(|(a, b)| a.abs_diff(*b)).max().unwrap();
                assert!(worst <= 8, "{layout:?} at step {step} is off by {worst}");
            }
        }
    }
}
