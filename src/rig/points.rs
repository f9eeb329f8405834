//! Summaries of a set of points.

use nalgebra::{Point3, Vector3};

/// The corners of the box around some points.
pub fn bounds(points: impl Iterator<Item = Point3<f32>>) -> (Point3<f32>, Point3<f32>) {
    let nothing = (Point3::from([f32::INFINITY; 3]), Point3::from([f32::NEG_INFINITY; 3]));
    points.fold(nothing, |(low, high), point| (low.inf(&point), high.sup(&point)))
}

/// The first item with the lowest score.
pub fn least<T>(items: impl IntoIterator<Item = T>, score: impl Fn(&T) -> f32) -> Option<T> {
    items.into_iter().map(|item| (score(&item), item)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, item)| item)
}

/// The centroid of some points.
pub fn mean(points: impl Iterator<Item = Point3<f32>>) -> Option<Point3<f32>> {
    let (sum, count) = points.fold((Vector3::zeros(), 0.0), |(sum, count), point| (sum + point.coords, count + 1.0));
    (count > 0.0).then(|| (sum / count).into())
}
