//! Cuts a network's input out of a frame, converting the colour of those pixels alone.

use std::ops::Range;

use nalgebra::{Matrix2, Point2, Vector2};

use crate::frame::{Colour, Frame, Layout, Plane};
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

    /// The point of the input that shows a frame's pixel.
    pub fn point(&self, pixel: Point2<f32>) -> Vector2<f32> {
        self.steps.tr_mul(&(pixel - self.corner)) / self.scale().powi(2)
    }

    /// Makes three planes of the input's `columns`: red, green and blue, with values from `black` to 1.
    /// Outside the frame is black.
    pub fn sample(&self, frame: &Frame, columns: Range<usize>, black: f32, planes: &mut Vec<f32>) {
        let (gain, width) = ((1.0 - black) / 255.0, columns.len());
        let matrix =
            frame.colour.rgb_from_channels().map(|[a, b, c, d]| [a * gain, b * gain, c * gain, d * gain + black]);
        let mut channels = [[0.0; LONGEST]; 3];
        self.fetch(frame, &columns);
        planes.resize(3 * self.side * width, black);
        for row in 0..self.side {
            let line = Line::new(self, row, &columns, frame.size);
            // A call for each layout, so that its steps are constants in the loops.
            match frame.layout {
                Layout::I420 => line.read(frame, Layout::I420, &mut channels),
                Layout::Nv12 => line.read(frame, Layout::Nv12, &mut channels),
                Layout::Yuyv => line.read(frame, Layout::Yuyv, &mut channels),
                Layout::Interleaved => line.read(frame, Layout::Interleaved, &mut channels),
            }
            let [a, b, c] = &channels;
            for (plane, factors) in planes.chunks_exact_mut(self.side * width).zip(matrix) {
                let values = &mut plane[row * width..][..width];
                values[..line.inside.start].fill(black);
                values[line.inside.end..].fill(black);
                for (((value, a), b), c) in values[line.inside.clone()].iter_mut().zip(a).zip(b).zip(c) {
                    *value = (factors[0] * a + factors[1] * b + factors[2] * c + factors[3]).clamp(black, 1.0);
                }
            }
        }
    }

    /// Brings the part of a frame that `columns` cover into the processor's cache. Another core wrote it,
    /// and in this loop the waits for memory overlap, where in the sampling loops they would add up.
    fn fetch(&self, frame: &Frame, columns: &Range<usize>) {
        const CACHE_LINE: usize = 64;
        let corners =
            [columns.start, columns.end].map(|x| [0, self.side].map(|y| self.pixel(Vector2::new(x as f32, y as f32))));
        let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
            let mut places = [0, 1, 2, 3].map(|corner| corners.as_flattened()[corner][axis] as usize);
            places.sort_unstable();
            [places[0], places[3]].map(|place| place.min(frame.size[axis] as usize - 1))
        });
        let mut sum = 0;
        for plane in frame.layout.planes(frame.size) {
            for y in (top..=bottom).step_by(1 << plane.shift[1]) {
                let row = &frame.bytes[plane.index(left, y)..=plane.index(right, y)];
                sum ^= row.chunks(CACHE_LINE).fold(row[row.len() - 1], |sum, line| sum ^ line[0]);
            }
        }
        std::hint::black_box(sum);
    }
}

/// The most pixels in an input's row.
const LONGEST: usize = 256;
/// Bits after the point in a [`Line`]'s coordinates.
const FRACTION: u32 = 16;
const ONE: i32 = 1 << FRACTION;

/// The part of one input row that lies inside the frame.
struct Line {
    inside: Range<usize>,
    /// Fixed-point frame coordinates, from the frame's corner, so that the whole part names the nearest pixel.
    start: [i32; 2],
    step: [i32; 2],
    /// The side, in the frame's pixels, of the square that each of the input's is the mean of.
    footprint: f32,
}

impl Line {
    fn new(grid: &Grid, row: usize, columns: &Range<usize>, size: [u32; 2]) -> Self {
        // The limit keeps the sums below from overflowing whatever the crop is.
        let fixed = |value: f32| (value.clamp(-1e9, 1e9) * ONE as f32) as i64;
        let first = grid.pixel(Vector2::new(columns.start as f32 + 0.5, row as f32 + 0.5));
        let (origin, step) = ([first.x + 0.5, first.y + 0.5].map(fixed), [grid.steps.m11, grid.steps.m21].map(fixed));
        let at = |column: usize| [0, 1].map(|axis| origin[axis] + column as i64 * step[axis]);
        let has_neighbours = |&column: &usize| {
            (0..2).all(|axis| (1..i64::from(size[axis]) - 1).contains(&(at(column)[axis] >> FRACTION)))
        };
        let first = (0..columns.len()).find(has_neighbours).unwrap_or(columns.len());
        let end = (first..columns.len()).rfind(has_neighbours).map_or(first, |last| last + 1);
        let (start, step) = (at(first).map(|value| value as i32), step.map(|value| value as i32));
        Self {
            inside: first..end,
            start,
            step,
            footprint: if grid.scale() > 1.0 { grid.scale().min(2.0) } else { 1.0 },
        }
    }

    fn places(&self) -> impl Iterator<Item = [i32; 2]> {
        let ([x, y], [right, down]) = (self.start, self.step);
        (0..self.inside.len() as i32).map(move |index| [x + index * right, y + index * down])
    }

    /// Reads the three channels. Chroma holds little detail, so its nearest samples serve.
    #[inline(always)]
    fn read(&self, frame: &Frame, layout: Layout, [first, second, third]: &mut [[f32; LONGEST]; 3]) {
        let (planes, bytes) = (layout.planes(frame.size), frame.bytes.as_slice());
        self.average(bytes, &planes[0], first);
        if layout == Layout::Interleaved && frame.colour == Colour::Rgb {
            self.average(bytes, &planes[1], second);
            return self.average(bytes, &planes[2], third);
        }
        for (([x, y], second), third) in self.places().zip(second).zip(third) {
            let nearest = |plane: &Plane| bytes[plane.index((x >> FRACTION) as usize, (y >> FRACTION) as usize)];
            (*second, *third) = (nearest(&planes[1]).into(), nearest(&planes[2]).into());
        }
    }

    /// The mean over each footprint, which keeps fine texture from flickering in the input. The loads
    /// have a loop of their own, so that the arithmetic is vectorised.
    #[inline(always)]
    fn average(&self, bytes: &[u8], plane: &Plane, values: &mut [f32; LONGEST]) {
        let mut rows = [[0_u32; LONGEST]; 3];
        for (index, [x, y]) in self.places().enumerate().take(LONGEST) {
            let corner = plane.index((x >> FRACTION) as usize - 1, (y >> FRACTION) as usize - 1);
            for (row, triples) in rows.iter_mut().enumerate() {
                let near = &bytes[corner + row * plane.stride..][..=2 * plane.step];
                triples[index] = u32::from_le_bytes([near[0], near[plane.step], near[2 * plane.step], 0]);
            }
        }
        let (half, share) = (self.footprint / 2.0, self.footprint.recip());
        let weights = |coordinate: i32| {
            let within = (coordinate & (ONE - 1)) as f32 / ONE as f32;
            let [before, after] =
                [half - within, half + within - 1.0].map(|part| if part > 0.0 { part * share } else { 0.0 });
            [before, 1.0 - before - after, after]
        };
        let mix = |[a, b, c]: [f32; 3], weights: [f32; 3]| a * weights[0] + b * weights[1] + c * weights[2];
        for ((index, value), [x, y]) in values.iter_mut().enumerate().zip(self.places()) {
            let across = weights(x);
            let row = |triple: u32| mix([0, 8, 16].map(|shift| (triple >> shift & 0xff) as i32 as f32), across);
            *value = mix([row(rows[0][index]), row(rows[1][index]), row(rows[2][index])], weights(y));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            let (frame, mut planes) = (ramp(layout), Vec::new());
            for _ in 0..50 {
                let mut pair = |range: f32| Vector2::new(random.f32() - 0.5, random.f32() - 0.5) * range;
                let crop = Crop { centre: Point2::new(100.0, 75.0) + pair(400.0), up: pair(300.0) };
                let (grid, columns) = (Grid::new(&crop, 16, random.bool()), random.usize(..8)..random.usize(9..=16));
                grid.sample(&frame, columns.clone(), 0.0, &mut planes);
                assert_eq!(planes.len(), 3 * 16 * columns.len());
                for (index, value) in planes.iter().enumerate() {
                    let cell = Vector2::new(columns.start + index % columns.len(), index / columns.len() % 16);
                    let point = cell.cast().add_scalar(0.5);
                    let pixel = grid.pixel(point);
                    assert!((grid.point(pixel) - point).norm() < 1e-3);
                    let margin = pixel.x.min(200.0 - pixel.x).min(pixel.y).min(150.0 - pixel.y) - 0.5;
                    let expected = if margin > 0.0 { pixel.x } else { 0.0 };
                    // A footprint that is not a whole number of pixels makes a ramp ripple.
                    let allowed = if grid.scale() < 2.0 { 0.1 } else { 0.02 };
                    assert!(margin.abs() < 0.01 || (value * 255.0 - expected).abs() < allowed, "{layout:?} at {pixel}");
                }
            }
        }
    }

    #[test]
    fn stripes_finer_than_the_input_come_out_grey_wherever_the_crop_lies() {
        let mut frame = ramp(Layout::I420);
        frame.bytes[..201 * 151].iter_mut().enumerate().for_each(|(index, value)| *value = (index % 2 * 200) as u8);
        for shift in [0.0, 0.3, 0.5] {
            let (crop, mut planes) =
                (Crop { centre: Point2::new(100.0 + shift, 75.0), up: Vector2::y() * -16.0 }, Vec::new());
            Grid::new(&crop, 16, false).sample(&frame, 0..16, 0.0, &mut planes);
            assert!(planes.iter().all(|value| (value * 255.0 - 100.0).abs() < 0.1));
        }
    }

    #[test]
    fn an_absurd_crop_does_not_panic() {
        for value in [f32::NAN, f32::INFINITY, 1e30, 0.0] {
            let mut planes = Vec::new();
            let crop = Crop { centre: Point2::new(value, 3.0), up: Vector2::new(-value, value) };
            Grid::new(&crop, 16, false).sample(&ramp(Layout::I420), 0..16, -1.0, &mut planes);
            assert!(planes.len() == 3 * 256 && planes.iter().all(|value| (-1.0..=1.0).contains(value)));
        }
    }
}
