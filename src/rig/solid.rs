//! The space that a mesh fills, as a grid of cells.
//!
//! Real meshes are open, layered and wound either way, so "inside" is decided by sight and not by
//! normals: a cell is inside when hardly any direction leads from it to the open air.
//!
//! Everything that rigging measures is in *cell space*: the mesh's axes, one unit to a cell, and
//! cell centres at integers. That makes every tolerance independent of the file's unit.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use nalgebra::{Point3, Vector3};

use super::points::bounds;
use crate::avatar::Mesh;

/// The cells wanted in the bounding box: about a centimetre each for a person.
const BOX_CELLS: f32 = 600_000.0;
/// The fewest and the most cells along the longest side.
const FEWEST_CELLS: f32 = 140.0;
const MOST_CELLS: f32 = 400.0;
/// Empty cells around the mesh, so that a solid cell's neighbours are always in the grid.
const MARGIN: usize = 2;
/// Samples this close together leave no gap between the cells that they mark.
const SAMPLE_SPACING: f32 = 0.7;
/// How many of the 14 sight lines may escape from an inside cell, through a hem or a missing cap.
const OPEN_LINES: u8 = 2;
/// A mesh thinner than this share of its length is a flat outline.
const FLATNESS: f32 = 1e-5;
const EMPTY: u32 = u32::MAX;

/// The filled cells of a mesh.
#[derive(Clone, Debug)]
pub struct Solid {
    /// The centre of each filled cell.
    pub centres: Vec<Point3<f32>>,
    /// Each filled cell's distance from the open air.
    pub depths: Vec<f32>,
    /// Whether a triangle passes through each filled cell.
    pub walls: Vec<bool>,
    /// The axis that a flat outline has no thickness along.
    pub flat_axis: Option<usize>,
    /// The mesh's point at the origin of cell space.
    origin: Point3<f32>,
    /// A cell's side, in the mesh's units.
    side: f32,
    size: [usize; 3],
    /// For each place in the grid, its filled cell or `EMPTY`.
    grid: Vec<u32>,
    /// For each filled cell, its place in the grid.
    places: Vec<u32>,
}

/// Where a flood starts.
pub struct Source {
    /// The filled cell.
    pub cell: usize,
    /// The distance already travelled, at least zero.
    pub distance: f32,
    /// What the flood carries from here.
    pub tag: u32,
}

/// Visits points all over a triangle in cell space, close enough to meet every cell that it parts.
pub fn cover(corners: [Point3<f32>; 3], mut visit: impl FnMut(Point3<f32>)) {
    // Rows run parallel to the shortest side, so that a sliver costs only its length.
    let opposite = |corner: usize| (corners[(corner + 1) % 3] - corners[(corner + 2) % 3]).norm_squared();
    let first = (0..3).min_by(|&a, &b| opposite(a).total_cmp(&opposite(b))).unwrap_or(0);
    let apex = corners[first];
    let (left, right) = (corners[(first + 1) % 3] - apex, corners[(first + 2) % 3] - apex);
    let steps = |length: f32| (length / SAMPLE_SPACING) as usize + 1;
    let (rows, base) = (steps(left.norm().max(right.norm())), (right - left).norm());
    visit(apex);
    for row in 1..=rows {
        let share = row as f32 / rows as f32;
        let columns = steps(base * share);
        let (start, step) = (apex + left * share, (right - left) * (share / columns as f32));
        (0..=columns).for_each(|column| visit(start + step * column as f32));
    }
}

impl Solid {
    /// Fills a mesh that has passed [`check`](super::check).
    pub fn new(mesh: &Mesh) -> Self {
        let corners = |triangle: &[u32; 3]| triangle.map(|vertex| mesh.positions[vertex as usize]);
        let (low, high) = bounds(mesh.triangles.iter().flat_map(corners));
        let longest = (high - low).max();
        let shape = (high - low) / longest;
        let cells = (BOX_CELLS / shape.product()).cbrt().clamp(FEWEST_CELLS, MOST_CELLS);
        let side = longest / cells;
        let mut solid = Self {
            centres: Vec::new(),
            depths: Vec::new(),
            walls: Vec::new(),
            flat_axis: (shape.min() < FLATNESS).then(|| shape.imin()),
            origin: low - Vector3::repeat(side * MARGIN as f32),
            side,
            size: ((high - low) / side).map(|cells| cells as usize + 2 + 2 * MARGIN).into(),
            grid: Vec::new(),
            places: Vec::new(),
        };
        let mut walls = vec![false; solid.size.iter().product()];
        for triangle in &mesh.triangles {
            cover(solid.triangle(mesh, triangle), |point| {
                if let Some(place) = solid.place(&point) {
                    walls[place] = true;
                }
            });
        }
        solid.fill(&walls);
        solid.measure_depths();
        solid
    }

    /// Brings a point of the mesh into cell space.
    pub fn cell_point(&self, point: &Point3<f32>) -> Point3<f32> {
        ((point - self.origin) / self.side).into()
    }

    /// Brings a point of cell space back to the mesh's coordinates.
    pub fn mesh_point(&self, point: &Point3<f32>) -> Point3<f32> {
        self.origin + point.coords * self.side
    }

    /// A triangle of the mesh, in cell space.
    pub fn triangle(&self, mesh: &Mesh, triangle: &[u32; 3]) -> [Point3<f32>; 3] {
        triangle.map(|vertex| self.cell_point(&mesh.positions[vertex as usize]))
    }

    /// The filled cell that holds a point.
    pub fn cell(&self, point: &Point3<f32>) -> Option<usize> {
        let cell = self.grid[self.place(point)?];
        (cell != EMPTY).then_some(cell as usize)
    }

    /// A point's distance from the open air; zero outside.
    pub fn depth(&self, point: &Point3<f32>) -> f32 {
        self.cell(point).map_or(0.0, |cell| self.depths[cell])
    }

    /// The filled cells among the eight around a point, each with its trilinear share.
    pub fn around(&self, point: &Point3<f32>) -> impl Iterator<Item = (usize, f32)> {
        let (point, low) = (*point, point.map(|coordinate| coordinate as i32 as f32));
        (0..8).filter_map(move |corner| {
            let centre = low + Vector3::from_fn(|axis, _| (corner >> axis & 1) as f32);
            Some((self.cell(&centre)?, (point - centre).map(|offset| 1.0 - offset.abs()).product()))
        })
    }

    /// Dijkstra's shortest paths through the filled cells: each cell's distance, and the tag of its
    /// nearest source. `cost(from, to)` multiplies a step's length, and paths end at `limit`.
    /// A cell that is not reached has an infinite distance.
    pub fn flood(
        &self,
        sources: impl IntoIterator<Item = Source>,
        limit: f32,
        cost: impl Fn(usize, usize) -> f32,
    ) -> Vec<(f32, u32)> {
        let steps: Vec<_> = directions().map(|step| (self.stride(step), step.cast::<f32>().norm())).collect();
        let mut reached = vec![(f32::INFINITY, 0); self.places.len()];
        // Positive floats sort like their bits.
        let entry = |distance: f32, cell: usize| Reverse(u64::from(distance.to_bits()) << 32 | cell as u64);
        let mut queue = BinaryHeap::new();
        for Source { cell, distance, tag } in sources {
            if distance < reached[cell].0 {
                reached[cell] = (distance, tag);
                queue.push(entry(distance, cell));
            }
        }
        while let Some(popped) = queue.pop() {
            let cell = popped.0 as u32 as usize;
            let (distance, tag) = reached[cell];
            if popped != entry(distance, cell) {
                continue;
            }
            for &(stride, length) in &steps {
                let next = self.grid[(self.places[cell] as usize).wrapping_add_signed(stride)] as usize;
                let Some(known) = reached.get_mut(next).filter(|known| known.0 > distance) else { continue };
                let further = distance + length * cost(cell, next);
                if further < known.0.min(limit) {
                    *known = (further, tag);
                    queue.push(entry(further, next));
                }
            }
        }
        reached
    }

    fn place(&self, point: &Point3<f32>) -> Option<usize> {
        let [x, y, z] = [point.x, point.y, point.z].map(|coordinate| (coordinate + 0.5) as usize);
        let [width, length, height] = self.size;
        (x < width && y < length && z < height).then(|| (z * length + y) * width + x)
    }

    fn stride(&self, step: Vector3<isize>) -> isize {
        (step.z * self.size[1] as isize + step.y) * self.size[0] as isize + step.x
    }

    /// Keeps the walls, and the cells that they hide from the outside.
    fn fill(&mut self, walls: &[bool]) {
        let [width, length, height] = self.size;
        let row = |y: usize, z: usize| (z * length + y) * width;
        let mut escapes = vec![0u8; walls.len()];
        for step in directions().filter(|step| step.abs().sum() != 2) {
            // A diagonal is walked as a staircase, so that it cannot slip between two wall cells.
            let [along_x, along_xy, whole] =
                [Vector3::new(step.x, 0, 0), Vector3::new(step.x, step.y, 0), step].map(|part| self.stride(part));
            let against =
                |count: usize, step: isize| (1..count - 1).map(move |i| if step > 0 { count - 1 - i } else { i });
            let mut open = vec![true; walls.len()];
            for z in against(height, step.z) {
                for y in against(length, step.y) {
                    for x in against(width, step.x) {
                        let place = row(y, z) + x;
                        let ahead = |stride| place.wrapping_add_signed(stride);
                        open[place] =
                            open[ahead(whole)] & !(walls[place] | walls[ahead(along_x)] | walls[ahead(along_xy)]);
                    }
                }
            }
            escapes.iter_mut().zip(open).for_each(|(count, open)| *count += u8::from(open));
        }
        self.grid = vec![EMPTY; walls.len()];
        for place in (0..walls.len()).filter(|&place| escapes[place] <= OPEN_LINES) {
            self.grid[place] = self.places.len() as u32;
            self.places.push(place as u32);
            self.walls.push(walls[place]);
            self.centres.push([place % width, place / width % length, place / width / length].map(|i| i as f32).into());
        }
    }

    fn measure_depths(&mut self) {
        let faces =
            directions().filter(|step| step.abs().sum() == 1 && self.flat_axis.is_none_or(|axis| step[axis] == 0));
        let faces: Vec<_> = faces.map(|step| self.stride(step)).collect();
        let exposed = |&cell: &usize| {
            faces.iter().any(|&stride| self.grid[(self.places[cell] as usize).wrapping_add_signed(stride)] == EMPTY)
        };
        let skin = (0..self.places.len()).filter(exposed).map(|cell| Source { cell, distance: 0.5, tag: 0 });
        self.depths = self.flood(skin, f32::INFINITY, |_, _| 1.0).into_iter().map(|(depth, _)| depth).collect();
    }
}

/// The steps to a cell's 26 neighbours.
fn directions() -> impl Iterator<Item = Vector3<isize>> {
    (0..27).filter(|&i| i != 13).map(|i| Vector3::new(i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1))
}
