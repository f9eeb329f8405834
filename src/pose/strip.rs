//! The columns of a crop that the dancer is in. A dancer is far taller than wide, so most of a square
//! crop is backdrop, which the model's large early layers can leave out.

use std::ops::Range;

/// A strip's edges lie between cells, which are the columns of the last layers that it narrows.
pub const CELLS: usize = 32;
/// The input's pixels across a cell.
const CELL: usize = 8;
/// The cells that every strip has: those of the hips, which are in the middle of a crop.
const CORE: Range<usize> = 12..20;

/// A range of cells.
#[derive(Clone, Debug, PartialEq)]
pub struct Strip(Range<usize>);

impl Strip {
    pub const WHOLE: Self = Self(0..CELLS);

    /// The narrowest strip that holds each of these spans of the input's columns.
    pub fn holding(spans: impl IntoIterator<Item = Range<f32>>) -> Self {
        let cells = spans.into_iter().map(|span| span.start / CELL as f32..span.end / CELL as f32);
        Self(cells.fold(CORE, |strip, span| {
            strip.start.min(span.start as usize)..strip.end.max(span.end.ceil() as usize).min(CELLS)
        }))
    }

    /// The next strip that holds `needed`. An edge that moves shakes the landmarks a little, so it stays
    /// until it is well outside.
    pub fn following(&self, Self(needed): &Self) -> Self {
        const SLACK: usize = 2;
        let Range { start, end } = self.0;
        let start = if (start..=start + SLACK).contains(&needed.start) { start } else { needed.start };
        let end = if (end - SLACK..=end).contains(&needed.end) { end } else { needed.end };
        Self(start..end)
    }

    /// The input's columns.
    pub fn columns(&self) -> Range<usize> {
        self.0.start * CELL..self.0.end * CELL
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.0.start <= other.0.start && other.0.end <= self.0.end
    }

    /// The matrix that takes a row of the strip's cells to a whole row. The cell at a cut has seen the
    /// cut, so it is dropped. The cells just inside the cuts hold backdrop, and their mean fills the rest.
    pub fn widening(&self) -> ([usize; 2], Vec<f32>) {
        let Range { start, end } = self.0;
        let edges = [(start > 0).then_some(start + 1), (end < CELLS).then_some(end - 2)];
        let (kept, share) =
            (edges[0].unwrap_or(0)..=edges[1].unwrap_or(CELLS), 1.0 / edges.iter().flatten().count() as f32);
        matrix(start..end, 0..CELLS, |from, to| match kept.contains(&to) {
            true => f32::from(from == to),
            false => f32::from(edges.contains(&Some(from))) * share,
        })
    }

    /// The matrix that takes a whole row of cells to the strip's.
    pub fn narrowing(&self) -> ([usize; 2], Vec<f32>) {
        matrix(0..CELLS, self.0.clone(), |from, to| f32::from(from == to))
    }
}

/// A matrix's shape, and its entries by rows.
fn matrix(rows: Range<usize>, columns: Range<usize>, entry: impl Fn(usize, usize) -> f32) -> ([usize; 2], Vec<f32>) {
    let mut entries = Vec::with_capacity(rows.len() * columns.len());
    rows.clone().for_each(|row| entries.extend(columns.clone().map(|column| entry(row, column))));
    ([rows.len(), columns.len()], entries)
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, RowDVector};

    use super::*;

    #[test]
    fn a_strip_holds_its_spans_and_stays_inside_the_crop() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let starts = [(); 3].map(|()| random.f32() * 400.0 - 80.0);
            let columns = Strip::holding(starts.map(|start| start..start + 20.0)).columns();
            assert!(columns.end <= CELLS * CELL && columns.contains(&128));
            for column in starts.into_iter().flat_map(|start| [start, start + 20.0]) {
                assert!((columns.start as f32..=columns.end as f32).contains(&column.clamp(0.0, 256.0)));
            }
        }
        assert_eq!(Strip::holding(Some(f32::NEG_INFINITY..f32::INFINITY)), Strip::WHOLE);
    }

    #[test]
    fn an_edge_moves_out_at_once_and_in_only_by_more_than_its_slack() {
        assert_eq!(Strip(8..24).following(&Strip(7..22)), Strip(7..24));
        assert_eq!(Strip(8..24).following(&Strip(10..25)), Strip(8..25));
        assert_eq!(Strip(8..24).following(&Strip(11..21)), Strip(11..21));
    }

    #[test]
    fn widening_fills_in_from_inside_the_cuts_and_keeps_the_crops_own_edge() {
        let dense = |([rows, columns], values): ([usize; 2], Vec<f32>)| DMatrix::from_row_slice(rows, columns, &values);
        let row = RowDVector::from_fn(CELLS, |_, cell| cell as f32);
        let cases =
            [(Strip::WHOLE, 0.0..=31.0, f32::NAN), (Strip(0..24), 0.0..=22.0, 22.0), (Strip(7..24), 8.0..=22.0, 15.0)];
        for (strip, kept, fill) in cases {
            let back = &row * dense(strip.narrowing()) * dense(strip.widening());
            assert_eq!(back, row.map(|cell| if kept.contains(&cell) { cell } else { fill }));
        }
    }
}
