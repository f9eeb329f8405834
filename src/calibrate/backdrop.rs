//! Sees a camera turn from the room behind the dancer.
//!
//! A pan slides the dancer along the other camera's rays, so the dancer alone barely shows it. The
//! room shows any turn at once, and shows which camera turned. Patches of a small grey picture are
//! followed by normalised cross-correlation, which ignores changes of light, and the rotation that
//! most of them agree on is the camera's.

use nalgebra::{Point2, SMatrix, UnitQuaternion, Vector2, Vector3};

use super::rigid::kabsch;
use crate::camera::Camera;
use crate::frame::Frame;
use crate::view::Sighting;

/// The long side of a snapshot in cells. A cell is then under half a degree of a typical lens.
const LONG_SIDE: u32 = 200;
/// The side of a patch in cells.
const PATCH: usize = 12;
/// How far a patch is looked for, in cells: about 10°.
const REACH: isize = 26;
/// The weakest corner worth following, as the mean squared gradient across it in grey levels.
const LEAST_CORNER: f32 = 0.6;
/// The picture is cut into this many regions each way, with at most one patch in each.
const REGIONS: usize = 7;
/// The dancer's outline lies within this many halves of the crop's side from the nearest landmark.
const OUTLINE: f32 = 0.3;
/// A correlation above this is the same piece of the room.
const SAME: f32 = 0.7;
/// Fewer agreeing patches than this may be a dancer, a prop or a pool of light.
const QUORUM: usize = 8;
/// Patches agree within this many radians. It allows for the parallax of a shift by a few centimetres.
const AGREEMENT: f64 = 0.008;
/// They may differ by this share of their movement too, as the lens is known least well at the edges.
const LENS_ERROR: f64 = 0.15;

type Cells = SMatrix<f32, PATCH, PATCH>;

/// A small grey copy of a frame. Making one takes about a quarter of a millisecond.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The frame's time, before the camera's time offset is added.
    pub time: f64,
    frame_size: [u32; 2],
    /// Pixels along a cell's side.
    step: usize,
    size: [usize; 2],
    cells: Vec<f32>,
}

/// What has become of a camera since its backdrop was taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// The room is where it was.
    Still,
    /// Takes directions in the camera's frame from then to now.
    Turned(UnitQuaternion<f64>),
    /// The room cannot be recognised, as in a blackout.
    Unknown,
}

/// The patches of a snapshot that are worth following.
#[derive(Clone, Debug)]
pub struct Backdrop {
    frame_size: [u32; 2],
    patches: Vec<(Vector2<isize>, Cells)>,
}

impl Snapshot {
    /// Shrinks a frame's first channel, which is its brightness or its red.
    pub fn new(frame: &Frame) -> Self {
        let step = frame.size[0].max(frame.size[1]).div_ceil(LONG_SIDE) as usize;
        let size = frame.size.map(|side| side as usize / step);
        let plane = frame.layout.planes(frame.size)[0];
        let taps: Vec<_> = (0..step).step_by(step.div_ceil(4)).collect();
        let mut cells = vec![0.0; size[0] * size[1]];
        for (row, cells) in cells.chunks_mut(size[0].max(1)).enumerate() {
            for (column, cell) in cells.iter_mut().enumerate() {
                let line = |y: &usize| -> u32 {
                    taps.iter().map(|x| u32::from(frame.bytes[plane.index(column * step + x, row * step + y)])).sum()
                };
                *cell = taps.iter().map(line).sum::<u32>() as f32 / taps.len().pow(2) as f32;
            }
        }
        Self { time: frame.time, frame_size: frame.size, step, size, cells }
    }

    /// The rows of the patch with this top left corner. None if it leaves the picture.
    fn rows(&self, corner: Vector2<isize>) -> Option<impl Iterator<Item = &[f32]>> {
        let [x, y] = [usize::try_from(corner.x).ok()?, usize::try_from(corner.y).ok()?];
        let row = move |y: usize| &self.cells[y * self.size[0] + x..][..PATCH];
        (x + PATCH <= self.size[0] && y + PATCH <= self.size[1]).then(|| (y..y + PATCH).map(row))
    }

    /// The patch at a corner, less its mean.
    fn patch(&self, corner: Vector2<isize>) -> Option<Cells> {
        let patch = Cells::from_iterator(self.rows(corner)?.flatten().copied());
        Some(patch.add_scalar(-patch.mean()))
    }

    /// The correlation of the patch at a corner with a template of zero mean and unit length.
    fn likeness(&self, corner: Vector2<isize>, template: &Cells) -> f32 {
        let [mut sums, mut squares, mut products] = [[0.0; PATCH]; 3];
        let Some(rows) = self.rows(corner) else { return 0.0 };
        for (row, expected) in rows.zip(&template.data.0) {
            for column in 0..PATCH {
                sums[column] += row[column];
                squares[column] += row[column] * row[column];
                products[column] += row[column] * expected[column];
            }
        }
        let [sum, square, product] = [sums, squares, products].map(|columns| columns.iter().sum::<f32>());
        product / (square - sum * sum / (PATCH * PATCH) as f32).max(16.0).sqrt()
    }

    /// The corner with the best likeness, among every `stride`-th within reach of a start.
    fn best(&self, template: &Cells, start: Vector2<isize>, reach: isize, stride: usize) -> (Vector2<isize>, f32) {
        let offsets = || (-reach..=reach).step_by(stride);
        let corners = offsets().flat_map(|y| offsets().map(move |x| start + Vector2::new(x, y)));
        let likenesses = corners.map(|corner| (corner, self.likeness(corner, template)));
        likenesses.fold((start, 0.0), |best, next| if next.1 > best.1 { next } else { best })
    }

    /// Where a template lies, to a fraction of a cell. None if it is not within reach of a start.
    fn find(&self, template: &Cells, start: Vector2<isize>, reach: isize) -> Option<Vector2<f64>> {
        let (corner, peak) = self.best(template, self.best(template, start, reach, 2).0, 1, 1);
        let fraction = |axis: usize| {
            let [before, after] = [-1, 1].map(|side| self.likeness(corner + Vector2::ith(axis, side), template));
            f64::from(0.5 * (after - before) / (2.0 * peak - before - after).max(1e-6)).clamp(-0.5, 0.5)
        };
        (peak > SAME).then(|| corner.cast() + Vector2::new(fraction(0), fraction(1)))
    }

    /// The frame's pixel in the middle of the patch at a corner.
    fn middle(&self, corner: Vector2<f64>) -> Point2<f64> {
        (corner.add_scalar(PATCH as f64 / 2.0) * self.step as f64).into()
    }

    /// The corner of the patch whose middle is nearest to a frame's pixel.
    fn corner(&self, middle: Point2<f64>) -> Vector2<isize> {
        let cell = |pixel: f64| (pixel / self.step as f64 - PATCH as f64 / 2.0).round().clamp(-1e6, 1e6) as isize;
        middle.coords.map(cell)
    }
}

impl Backdrop {
    /// Picks strong corners of a snapshot. None if the picture is too dark or plain.
    pub fn new(snapshot: &Snapshot) -> Option<Self> {
        let starts = |axis: usize| (PATCH as isize / 3..snapshot.size[axis] as isize).step_by(PATCH);
        let corners = starts(1).flat_map(|y| starts(0).map(move |x| Vector2::new(x, y)));
        let with_strength = |corner| snapshot.patch(corner).map(|patch| (corner_strength(&patch), corner, patch));
        // One for each region, so that a busy screen cannot outvote a quiet floor.
        let mut strongest = [None; REGIONS * REGIONS];
        for (strength, corner, patch) in corners.filter_map(with_strength) {
            let [column, row] = [0, 1].map(|axis| (corner[axis] as usize + PATCH / 2) * REGIONS / snapshot.size[axis]);
            let best = &mut strongest[row * REGIONS + column];
            if strength > best.map_or(LEAST_CORNER, |(strength, _, _)| strength) {
                *best = Some((strength, corner, patch.normalize()));
            }
        }
        let patches: Vec<_> = strongest.into_iter().flatten().map(|(_, corner, patch)| (corner, patch)).collect();
        (patches.len() >= 2 * QUORUM).then_some(Self { frame_size: snapshot.frame_size, patches })
    }

    /// Compares a later snapshot of the same camera, leaving out the dancer.
    pub fn change(&self, snapshot: &Snapshot, camera: &Camera, dancer: Option<&Sighting>) -> Change {
        if snapshot.frame_size != self.frame_size {
            return Change::Unknown;
        }
        // Whatever else moves, such as a projection, the camera has not if enough of the room stays put.
        let stays = |(corner, template): &&(Vector2<isize>, Cells)| matches!(snapshot.best(template, *corner, 1, 1), (found, likeness) if found == *corner && likeness > SAME);
        let staying = self.patches.iter().filter(stays).count();
        if staying >= self.patches.len() / 3 {
            return Change::Still;
        }
        let on_dancer = |pixel: Point2<f32>| {
            dancer.is_some_and(|Sighting { crop, keypoints, .. }| {
                keypoints.0.iter().any(|point| (point.pixel - pixel).norm() < OUTLINE * crop.up.norm())
            })
        };
        // A wide search is misled by edges and repeats, so its result only guides a narrow one.
        let follow = |turn: UnitQuaternion<f64>, reach: isize| {
            let rays = |(corner, template): &(Vector2<isize>, Cells)| {
                let then = ray(camera, snapshot.middle(corner.cast()));
                let expected = snapshot.corner(flipped(camera, camera.lens.project(&(turn * then).into())?));
                let pixel = snapshot.middle(snapshot.find(template, expected, reach)?);
                (!on_dancer(pixel.cast())).then(|| [then, ray(camera, pixel)])
            };
            consensus(&self.patches.iter().filter_map(rays).collect::<Vec<_>>())
        };
        let rough = follow(UnitQuaternion::identity(), REACH).filter(|&(_, votes)| votes >= QUORUM / 2);
        match rough.and_then(|(turn, _)| follow(turn, 2)) {
            Some((turn, votes)) if votes >= QUORUM.max(self.patches.len() / 3).max(3 * staying) => Change::Turned(turn),
            _ => Change::Unknown,
        }
    }
}

/// The direction of a raw frame's pixel in the camera's frame.
fn ray(camera: &Camera, pixel: Point2<f64>) -> Vector3<f64> {
    camera.lens.unproject(&flipped(camera, pixel)).normalize()
}

/// Takes a pixel between a mirrored feed and its lens, either way.
fn flipped(camera: &Camera, pixel: Point2<f64>) -> Point2<f64> {
    if camera.mirrored { Point2::new(f64::from(camera.lens.size[0]) - 1.0 - pixel.x, pixel.y) } else { pixel }
}

/// The smaller eigenvalue of the mean outer product of a patch's gradients (Shi and Tomasi).
fn corner_strength(patch: &Cells) -> f32 {
    let inner = (0..PATCH * (PATCH - 1)).filter(|index| index % PATCH < PATCH - 1);
    let gradients = inner.map(|index| Vector2::new(patch[index + 1], patch[index + PATCH]).add_scalar(-patch[index]));
    let tensor: nalgebra::Matrix2<f32> = gradients.map(|gradient| gradient * gradient.transpose()).sum();
    tensor.symmetric_eigenvalues().min() / (PATCH - 1).pow(2) as f32
}

/// The rotation that takes most of the first rays onto the second, and how many it does.
fn consensus(rays: &[[Vector3<f64>; 2]]) -> Option<(UnitQuaternion<f64>, usize)> {
    let cross = |[then, now]: &[Vector3<f64>; 2]| now * then.transpose();
    let voters = |turn: UnitQuaternion<f64>| {
        rays.iter().filter(move |[then, now]| (turn * then - now).norm() < AGREEMENT + LENS_ERROR * (now - then).norm())
    };
    let proposals = rays.iter().zip(rays.iter().rev()).filter_map(|(a, b)| kabsch(cross(a) + cross(b)));
    let mut turn = proposals.max_by_key(|&turn| voters(turn).count())?;
    for _ in 0..2 {
        turn = kabsch(voters(turn).map(cross).sum())?;
    }
    Some((turn, voters(turn).count()))
}
