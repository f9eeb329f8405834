//! The Lagrange-multiplier solver: the pose of least cost whose bones have their exact lengths.
//!
//! With a quadratic cost of Hessian H and negative gradient b, and one constraint
//! cᵢⱼ = ‖xᵢ − xⱼ‖ − Lᵢⱼ for each bone, with Jacobian Λ, a step is
//!
//! ```text
//! λ = (Λ H⁻¹ Λᵀ)⁻¹ (Λ H⁻¹ b + c)      d = H⁻¹ (b − Λᵀ λ)      x ← project(x + τ d)
//! ```
//!
//! H is inverted once, so each step solves only for the eight multipliers. τ halves until the
//! cost falls, because full steps overshoot where a limb is folded or foreshortened.

use nalgebra::{DMatrix, DVector, Matrix3, SMatrix, SVector, Vector3};

use super::limbs::{BONES, COUNT, Link, Points, direction, stack, unstack};

const SIZE: usize = 3 * COUNT;
const MOST_STEPS: usize = 12;
const MOST_HALVINGS: usize = 4;
/// A step shorter than this, in metres over all joints, ends the search.
const CONVERGED: f64 = 5e-4;
/// The variance in m² left to a bone's length in the covariance, which keeps that invertible.
const SLACK: f64 = 0.003 * 0.003;

/// A quadratic cost about a pose: ½ dᵀ H d − bᵀ d for a step d.
pub struct Cost {
    about: Points,
    hessian: DMatrix<f64>,
    descent: DVector<f64>,
}

/// The best pose and how well it is known.
pub struct Solution {
    pub points: Points,
    pub covariance: DMatrix<f64>,
}

impl Cost {
    /// The cost of leaving the `predicted` pose, whose inverse covariance is `information`.
    pub fn new(about: &Points, predicted: &Points, information: &DMatrix<f64>) -> Self {
        Self { about: *about, hessian: information.clone(), descent: information * (stack(predicted) - stack(about)) }
    }

    /// The pose that the terms are linearised about.
    pub fn about(&self) -> &Points {
        &self.about
    }

    /// Adds ½ (x − target)ᵀ W (x − target) for one joint.
    pub fn pull(&mut self, joint: usize, target: Vector3<f64>, weight: Matrix3<f64>) {
        self.add(joint, joint, weight);
        self.descend(joint, weight * (target - self.about[joint]));
    }

    /// Adds ½ w (error + Σ gᵢ · dᵢ)² for a scalar with these gradients.
    pub fn penalise(&mut self, error: f64, gradients: &[(usize, Vector3<f64>)], weight: f64) {
        for &(joint, gradient) in gradients {
            self.descend(joint, gradient * (-weight * error));
            for &(other, other_gradient) in gradients {
                self.add(joint, other, gradient * weight * other_gradient.transpose());
            }
        }
    }

    fn add(&mut self, row: usize, column: usize, block: Matrix3<f64>) {
        let mut entries = self.hessian.fixed_view_mut::<3, 3>(3 * row, 3 * column);
        entries += block;
    }

    fn descend(&mut self, joint: usize, change: Vector3<f64>) {
        let mut entries = self.descent.fixed_rows_mut::<3>(3 * joint);
        entries += change;
    }

    /// The minimum under the bones' constraints; none if the cost has no minimum.
    pub fn minimise(&self, bones: &[Link; BONES]) -> Option<Solution> {
        let inverse = invert(&self.hessian)?;
        let free = stack(&self.about) + &inverse * &self.descent;
        let value = |points: &Points| {
            let offset = stack(points) - &free;
            offset.dot(&(&self.hessian * &offset))
        };

        let mut points = unstack(&free);
        let (mut best, mut linearised) = (f64::INFINITY, Linearised::new(&inverse, bones, &points));
        for _ in 0..MOST_STEPS {
            let mut step = linearised.step(&free, &points)?;
            let better = (0..=MOST_HALVINGS).find_map(|_| {
                let trial = project(unstack(&(stack(&points) + &step)), bones);
                step /= 2.0;
                Some((value(&trial), trial)).filter(|(cost, _)| *cost < best)
            });
            let Some((cost, trial)) = better else { break };
            let moved = (stack(&trial) - stack(&points)).norm();
            (best, points) = (cost, trial);
            linearised = Linearised::new(&inverse, bones, &points);
            if moved < CONVERGED {
                break;
            }
        }
        let stiffness = (linearised.schur + SMatrix::identity() * SLACK).cholesky()?.inverse();
        let (mut covariance, response) = (inverse, linearised.response);
        let weighted = &response * DMatrix::from_column_slice(BONES, BONES, stiffness.as_slice());
        covariance.gemm(-1.0, &weighted, &response.transpose(), 1.0);
        best.is_finite().then_some(Solution { points, covariance })
    }
}

/// The constraints, linearised at a pose.
struct Linearised<'a> {
    bones: &'a [Link; BONES],
    axes: [Vector3<f64>; BONES],
    /// H⁻¹ Λᵀ.
    response: DMatrix<f64>,
    /// Λ H⁻¹ Λᵀ.
    schur: SMatrix<f64, BONES, BONES>,
}

impl<'a> Linearised<'a> {
    fn new(inverse: &DMatrix<f64>, bones: &'a [Link; BONES], points: &Points) -> Self {
        let axes = bones.map(|bone| direction(bone.span(points)));
        let mut response = DMatrix::zeros(SIZE, BONES);
        for ((mut column, bone), axis) in response.column_iter_mut().zip(bones).zip(axes) {
            let joint = |index: usize| inverse.fixed_view::<SIZE, 3>(0, 3 * index);
            column.copy_from(&((joint(bone.to) - joint(bone.from)) * axis));
        }
        let schur = SMatrix::from_fn(|row, column| {
            let joint = |index: usize| response.fixed_view::<3, 1>(3 * index, column);
            axes[row].dot(&(joint(bones[row].to) - joint(bones[row].from)))
        });
        Self { bones, axes, response, schur }
    }

    /// The Newton step from `points`, given the unconstrained minimum x + H⁻¹ b.
    fn step(&self, free: &DVector<f64>, points: &Points) -> Option<DVector<f64>> {
        let free_points = unstack(free);
        let stretch =
            SVector::from_fn(|row, _| self.axes[row].dot(&self.bones[row].span(&free_points)) - self.bones[row].length);
        let multipliers = self.schur.cholesky()?.solve(&stretch);
        Some(free - &self.response * multipliers - stack(points))
    }
}

/// Gives every bone its exact length, by sliding its far end along it.
pub fn project(mut points: Points, bones: &[Link]) -> Points {
    for bone in bones {
        points[bone.to] = points[bone.from] + direction(bone.span(&points)) * bone.length;
    }
    points
}

/// The inverse of a symmetric matrix over the joints; none unless it is positive definite.
///
/// This is Gauss–Jordan elimination a joint at a time, which at this size takes a quarter of the
/// time of an inverse through a general Cholesky factor.
pub fn invert(matrix: &DMatrix<f64>) -> Option<DMatrix<f64>> {
    let mut result = matrix.clone();
    for start in (0..SIZE).step_by(3) {
        let pivot = result.fixed_view::<3, 3>(start, start).into_owned().cholesky()?.inverse();
        let panel = result.fixed_view::<SIZE, 3>(0, start).into_owned();
        let scaled = panel * pivot;
        let [first, second, third] = &panel.data.0;
        for (index, column) in result.as_mut_slice().as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
            let factors = scaled.row(index).into_owned();
            for row in 0..SIZE {
                column[row] -= first[row] * factors[0] + second[row] * factors[1] + third[row] * factors[2];
            }
            column[start..start + 3].copy_from_slice(factors.as_slice());
        }
        result.fixed_view_mut::<SIZE, 3>(0, start).copy_from(&scaled);
        result.fixed_view_mut::<3, 3>(start, start).copy_from(&-pivot);
    }
    result.fill_upper_triangle_with_lower_triangle();
    Some(-result)
}
