//! Robust averages.

/// The value below which this share of the values lies. None if there are none.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    let index = (values.len().checked_sub(1)? as f64 * share).round() as usize;
    Some(*values.select_nth_unstable_by(index, f64::total_cmp).1)
}

/// The middle value. None if there are none.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

/// The middle value along each axis. None if there are no vectors.
pub fn median_vector(vectors: &[nalgebra::Vector3<f64>]) -> Option<nalgebra::Vector3<f64>> {
    let along = |axis: usize| median(vectors.iter().map(|vector| vector[axis]));
    Some([along(0)?, along(1)?, along(2)?].into())
}

/// The weight 1 / (1 + r²) that makes least squares minimise the Cauchy loss, for r in units of its scale.
pub fn cauchy_weight(residual: f64) -> f64 {
    1.0 / (1.0 + residual * residual)
}
