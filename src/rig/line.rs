//! Straight segments, and lines made of them.

use nalgebra::Point3;

/// The point of a segment that is nearest to `point`.
pub fn nearest_on([from, to]: &[Point3<f32>; 2], point: &Point3<f32>) -> Point3<f32> {
    let along = to - from;
    from + along * ((point - from).dot(&along) / along.norm_squared().max(f32::MIN_POSITIVE)).clamp(0.0, 1.0)
}

/// The distance from a point to a segment.
pub fn distance_to(segment: &[Point3<f32>; 2], point: &Point3<f32>) -> f32 {
    (nearest_on(segment, point) - point).norm()
}

/// The length of the line through some points.
pub fn length(points: &[Point3<f32>]) -> f32 {
    points.windows(2).map(|pair| (pair[1] - pair[0]).norm()).sum()
}

/// The point at a distance along the line through some points; it stops at the ends.
pub fn along(points: &[Point3<f32>], distance: f32) -> Point3<f32> {
    let mut left = distance.max(0.0);
    for pair in points.windows(2) {
        let length = (pair[1] - pair[0]).norm();
        if left < length {
            return pair[0].lerp(&pair[1], left / length);
        }
        left -= length;
    }
    points[points.len() - 1]
}
