//! Turning and flipping frames.

use serde::{Deserialize, Serialize};

use crate::frame::{Frame, Layout};

/// A clockwise turn of 0, 90, 180 or 270 degrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "i32", into = "i32")]
pub struct Rotation {
    quarters: u8,
}

impl TryFrom<i32> for Rotation {
    type Error = &'static str;

    fn try_from(degrees: i32) -> Result<Self, Self::Error> {
        match degrees % 90 {
            0 => Ok(Self { quarters: (degrees / 90).rem_euclid(4) as u8 }),
            _ => Err("a rotation is 0, 90, 180 or 270 degrees"),
        }
    }
}

impl From<Rotation> for i32 {
    fn from(rotation: Rotation) -> Self {
        90 * i32::from(rotation.quarters)
    }
}

/// Fills `target` with `source`, turned and then flipped left to right.
pub(super) fn orient(source: &Frame, rotation: Rotation, mirror: bool, target: &mut Frame) {
    let sideways = rotation.quarters % 2 == 1;
    let size = if sideways { [source.size[1], source.size[0]] } else { source.size };
    let layout = if source.layout == Layout::Interleaved { Layout::Interleaved } else { Layout::I420 };
    let mut bytes = std::mem::take(&mut target.bytes);
    bytes.resize(layout.bytes(size), 0);
    // Whether the target's x and y run against the source axes that they lie along.
    let reverse_x = matches!(rotation.quarters, 1 | 2) != mirror;
    let reverse_y = matches!(rotation.quarters, 2 | 3);
    for (from, to) in source.layout.planes(source.size).into_iter().zip(layout.planes(size)) {
        let offsets = |axis: usize, reverse: bool| -> Vec<usize> {
            let length = size[axis] as usize;
            let places = (0..length).step_by(1 << to.shift[axis]).map(|at| if reverse { length - 1 - at } else { at });
            places.map(|at| if sideways == (axis == 1) { from.index(at, 0) } else { from.index(0, at) }).collect()
        };
        let columns = offsets(0, reverse_x);
        for (y, row) in offsets(1, reverse_y).into_iter().enumerate() {
            let samples = bytes[to.start + y * to.stride..].iter_mut().step_by(to.step);
            samples.zip(&columns).for_each(|(sample, column)| *sample = source.bytes[row + column - from.start]);
        }
    }
    *target = Frame { size, layout, bytes, ..*source };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::Colour;

    fn oriented(frame: &Frame, degrees: i32, mirror: bool) -> Frame {
        let mut target = super::super::blank();
        orient(frame, degrees.try_into().unwrap(), mirror, &mut target);
        target
    }

    #[test]
    fn a_quarter_turn_is_clockwise_and_the_flip_follows_it() {
        let bytes = (1..=6).flat_map(|value| [value; 3]).collect();
        let frame = Frame { time: 0.0, size: [3, 2], layout: Layout::Interleaved, colour: Colour::Rgb, bytes };
        let red = |frame: Frame| frame.bytes.into_iter().step_by(3).collect::<Vec<_>>();
        assert_eq!(red(oriented(&frame, 90, false)), [4, 1, 5, 2, 6, 3]);
        assert_eq!(red(oriented(&frame, 90, true)), [1, 4, 2, 5, 3, 6]);
        assert_eq!(red(oriented(&frame, 0, true)), [3, 2, 1, 6, 5, 4]);
    }

    #[test]
    fn turning_back_restores_the_picture() {
        let mut random = fastrand::Rng::with_seed(2);
        for layout in [Layout::Interleaved, Layout::I420, Layout::Nv12] {
            for degrees in [90, 180, 270] {
                let size = [2 * random.u32(1..9), 2 * random.u32(1..9)];
                let bytes = (0..layout.bytes(size)).map(|_| random.u8(..)).collect();
                let frame = Frame { time: 0.0, size, layout, colour: Colour::Jpeg, bytes };
                let back = oriented(&oriented(&frame, degrees, false), -degrees, false);
                assert_eq!(back.thumbnail(1), frame.thumbnail(1));
            }
        }
    }
}
