//! Cuts a network's input out of a frame, converting the colour of those pixels alone.

use nalgebra::{Matrix2, Point2, Vector2};

use crate::frame::{Frame, Layout, Plane};
use crate::view::Crop;

/// Maps a network's square input onto a frame.
#[derive(Clone, Copy)]
pub struct Grid {
    side: usize,
    /// Where the input's top left corner lies in the frame.
    corner: Point2<f32>,
    /// The frame's pixels for one step right and one step down in the input.
    pub steps: Matrix2<f32>,
}

impl Grid {
    /// `flip` turns the input left to right.
    pub fn new(crop: &Crop, side: usize, flip: bool) -> Self {
        let right = Vector2::new(-crop.up.y, crop.up.x) * if flip { -1.0 } else { 1.0 };
        let steps = Matrix2::from_columns(&[right, -crop.up]) * (2.0 / side as f32);
        Self { side, corner: crop.centre - right + crop.up, steps }
    }

    /// The frame's pixel for a point of the input, which is measured from the input's corner.
    pub fn pixel(&self, point: Vector2<f32>) -> Point2<f32> {
        self.corner + self.steps * point
    }

    /// The frame's pixels in one of the input's.
    pub fn scale(&self) -> f32 {
        self.steps.column(0).norm()
    }

    /// Fills three planes, red, green and blue, with values from `black` to 1. Outside the frame is black.
    pub fn sample(&self, frame: &Frame, black: f32, planes: &mut [f32]) {
        let gain = (1.0 - black) / 255.0;
        let fine = gain / (1 << FRACTION) as f32;
        let matrix =
            frame.colour.rgb_from_channels().map(|[a, b, c, d]| [a * fine, b * fine, c * fine, d * gain + black]);
        let mut channels = [(); 3].map(|()| vec![0; self.side]);
        for row in 0..self.side {
            let line = Line::new(self, row, frame.size);
            let [a, b, c] = channels.each_mut().map(|channel| &mut channel[line.inside.clone()]);
            // A call for each layout, so that its steps are constants in the loops.
            match frame.layout {
                Layout::I420 => line.read(frame, Layout::I420, [a, b, c]),
                Layout::Nv12 => line.read(frame, Layout::Nv12, [a, b, c]),
                Layout::Yuyv => line.read(frame, Layout::Yuyv, [a, b, c]),
                Layout::Interleaved => line.read(frame, Layout::Interleaved, [a, b, c]),
            }
            for (plane, factors) in planes.chunks_exact_mut(self.side * self.side).zip(matrix) {
                let values = &mut plane[row * self.side..][..self.side];
                values[..line.inside.start].fill(black);
                values[line.inside.end..].fill(black);
                for (((value, &a), &b), &c) in values[line.inside.clone()].iter_mut().zip(&*a).zip(&*b).zip(&*c) {
                    let mixed = factors[0] * a as f32 + factors[1] * b as f32 + factors[2] * c as f32 + factors[3];
                    *value = mixed.clamp(black, 1.0);
                }
            }
        }
    }
}

/// Bits after the point in a [`Line`]'s coordinates.
const FRACTION: u32 = 16;

/// The part of one input row that lies inside the frame, in fixed-point frame coordinates.
struct Line {
    inside: std::ops::Range<usize>,
    start: [i64; 2],
    step: [i64; 2],
}

impl Line {
    fn new(grid: &Grid, row: usize, size: [u32; 2]) -> Self {
        // The limit keeps the sums below from overflowing whatever the crop is.
        let fixed = |value: f32| (value.clamp(-1e9, 1e9) * (1 << FRACTION) as f32) as i64;
        let origin: [i64; 2] = grid.pixel(Vector2::new(0.5, row as f32 + 0.5)).map(fixed).into();
        let step = [grid.steps.m11, grid.steps.m21].map(fixed);
        let at = |column: usize| [0, 1].map(|axis| origin[axis] + column as i64 * step[axis]);
        let fits = |&column: &usize| {
            (0..2).all(|axis| (0..(i64::from(size[axis]) - 1) << FRACTION).contains(&at(column)[axis]))
        };
        let first = (0..grid.side).find(fits).unwrap_or(grid.side);
        let end = (first..grid.side).rfind(fits).map_or(first, |last| last + 1);
        Self { inside: first..end, start: at(first), step }
    }

    /// Reads the three channels in fixed point. Full-size planes are interpolated. Halved ones are
    /// near the input's size, so their nearest samples serve.
    #[inline(always)]
    fn read(&self, frame: &Frame, layout: Layout, [first, second, third]: [&mut [i32]; 3]) {
        let (planes, bytes) = (layout.planes(frame.size), frame.bytes.as_slice());
        let [mut x, mut y] = self.start;
        for ((first, second), third) in first.iter_mut().zip(second).zip(third) {
            *first = interpolated(bytes, &planes[0], x, y);
            (*second, *third) = match layout {
                Layout::Interleaved => (interpolated(bytes, &planes[1], x, y), interpolated(bytes, &planes[2], x, y)),
                _ => (nearest(bytes, &planes[1], x, y), nearest(bytes, &planes[2], x, y)),
            };
            x += self.step[0];
            y += self.step[1];
        }
    }
}

#[inline(always)]
fn interpolated(bytes: &[u8], plane: &Plane, x: i64, y: i64) -> i32 {
    let top = plane.index((x >> FRACTION) as usize, (y >> FRACTION) as usize);
    let (across, down) = (u32::from((x >> (FRACTION - 8)) as u8), u32::from((y >> (FRACTION - 8)) as u8));
    // Both columns at once, in the halves of one number.
    let pair = |left: usize| u32::from(bytes[left]) | u32::from(bytes[left + plane.step]) << 16;
    let columns = pair(top) * (256 - down) + pair(top + plane.stride) * down;
    ((columns & 0xffff) * (256 - across) + (columns >> 16) * across) as i32
}

#[inline(always)]
fn nearest(bytes: &[u8], plane: &Plane, x: i64, y: i64) -> i32 {
    let round = |coordinate: i64| ((coordinate + (1 << (FRACTION - 1))) >> FRACTION) as usize;
    i32::from(bytes[plane.index(round(x), round(y))]) << FRACTION
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::Colour;

    /// A frame whose first channel is its x coordinate, and whose other two are neutral.
    fn ramp(layout: Layout) -> Frame {
        let size = [201, 151];
        let mut bytes = vec![128; layout.bytes(size)];
        let luma = layout.planes(size)[0];
        (0..151).for_each(|y| (0..201).for_each(|x| bytes[luma.index(x, y)] = x as u8));
        Frame { time: 0.0, size, layout, colour: Colour::Jpeg, bytes }
    }

    #[test]
    fn every_layout_shows_the_pixel_that_the_grid_names_and_black_outside() {
        let mut random = fastrand::Rng::with_seed(1);
        for layout in [Layout::Interleaved, Layout::I420, Layout::Nv12, Layout::Yuyv] {
            let frame = ramp(layout);
            for _ in 0..50 {
                let mut pair = |range: f32| Vector2::new(random.f32() - 0.5, random.f32() - 0.5) * range;
                let crop = Crop { centre: Point2::new(100.0, 75.0) + pair(400.0), up: pair(300.0) };
                let grid = Grid::new(&crop, 16, random.bool());
                let mut planes = vec![f32::NAN; 3 * 256];
                grid.sample(&frame, 0.0, &mut planes);
                for (index, value) in planes.iter().enumerate() {
                    let pixel = grid.pixel(Vector2::new((index % 16) as f32 + 0.5, (index / 16 % 16) as f32 + 0.5));
                    let margin = pixel.x.min(200.0 - pixel.x).min(pixel.y).min(150.0 - pixel.y);
                    let expected = if margin > 0.0 { pixel.x } else { 0.0 };
                    assert!(margin.abs() < 0.01 || (value * 255.0 - expected).abs() < 0.02, "{layout:?} at {pixel}");
                }
            }
        }
    }

    #[test]
    fn an_absurd_crop_does_not_panic() {
        for value in [f32::NAN, f32::INFINITY, 1e30, 0.0] {
            let mut planes = vec![f32::NAN; 3 * 256];
            let crop = Crop { centre: Point2::new(value, 3.0), up: Vector2::new(-value, value) };
            Grid::new(&crop, 16, false).sample(&ramp(Layout::I420), -1.0, &mut planes);
            assert!(planes.iter().all(|value| (-1.0..=1.0).contains(value)));
        }
    }
}
