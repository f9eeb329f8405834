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

use super::limbs::{BONES, Link, Points, SIZE, direction, stack, unstack};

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
        let joints = inverse.as_slice().as_chunks::<SIZE>().0.as_chunks::<3>().0;
        for ((column, bone), axis) in response.as_mut_slice().as_chunks_mut::<SIZE>().0.iter_mut().zip(bones).zip(axes)
        {
            let (to, from) = (&joints[bone.to], &joints[bone.from]);
            *column = std::array::from_fn(|row| (0..3).map(|k| (to[k][row] - from[k][row]) * axis[k]).sum());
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
/// This is Gauss–Jordan elimination a joint at a time, on the lower triangle alone. At this size it
/// is several times faster than an inverse through a general Cholesky factor.
pub fn invert(matrix: &DMatrix<f64>) -> Option<DMatrix<f64>> {
    let mut result = matrix.clone();
    let columns = result.as_mut_slice().as_chunks_mut::<SIZE>().0;
    for start in (0..SIZE).step_by(3) {
        let entry = |row: usize, column: usize| columns[row.min(column)][row.max(column)];
        let panel: [[f64; SIZE]; 3] = std::array::from_fn(|axis| std::array::from_fn(|row| entry(row, start + axis)));
        let block = Matrix3::from_fn(|row, axis| panel[axis][start + row]);
        // Sylvester's criterion.
        let positive = block.m11 > 0.0 && block.m11 * block.m22 > block.m12 * block.m12 && block.determinant() > 0.0;
        let pivot = block.try_inverse().filter(|_| positive)?;
        let scaled: [Vector3<f64>; SIZE] =
            std::array::from_fn(|row| pivot * Vector3::from_fn(|axis, _| panel[axis][row]));
        for (index, (column, factors)) in columns.iter_mut().zip(&scaled).enumerate() {
            // From the diagonal, rounded down to a multiple of four so that the loop runs in whole vectors.
            for row in index & !3..SIZE {
                column[row] -= panel[0][row] * factors.x + panel[1][row] * factors.y + panel[2][row] * factors.z;
            }
            column[start..start + 3].copy_from_slice(factors.as_slice());
        }
        for (axis, column) in columns[start..start + 3].iter_mut().enumerate() {
            *column = scaled.map(|factors| factors[axis]);
            column[start..start + 3].copy_from_slice((-pivot.column(axis)).as_slice());
        }
    }
    result.fill_upper_triangle_with_lower_triangle();
    Some(-result)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::body::BoneLengths;
    use crate::fuse::costs;
    use crate::fuse::limbs::{bones, mix};
    use crate::fuse::tests::{random_covariance, random_points};

    fn problem(random: &mut fastrand::Rng) -> (Cost, [Link; BONES]) {
        let bones = bones(&BoneLengths::from_array([0.3; 7]));
        let about = project(random_points(random, 1.0), &bones);
        let mut cost = Cost::new(&about, &about, &(random_covariance(random) * 10.0));
        for (joint, (ray, miss)) in random_points(random, 1.0).into_iter().zip(random_points(random, 0.04)).enumerate()
        {
            let ray = direction(ray);
            cost.pull(joint, about[joint] + miss, (Matrix3::identity() - ray * ray.transpose()) * 100.0);
        }
        (cost, bones)
    }

    fn violations(bones: &[Link], points: &DVector<f64>) -> DVector<f64> {
        DVector::from_iterator(bones.len(), bones.iter().map(|bone| bone.span(&unstack(points)).norm() - bone.length))
    }

    /// By central differences.
    fn jacobian(at: &Points, function: impl Fn(&DVector<f64>) -> DVector<f64>) -> DMatrix<f64> {
        let column = |index| {
            let nudge = DVector::from_fn(SIZE, |row, _| if row == index { 1e-6 } else { 0.0 });
            (function(&(stack(at) + &nudge)) - function(&(stack(at) - &nudge))) / 2e-6
        };
        DMatrix::from_columns(&(0..SIZE).map(column).collect::<Vec<_>>())
    }

    #[test]
    fn a_step_equals_a_dense_kkt_solve_with_numerical_jacobians() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..30 {
            let (cost, bones) = problem(&mut random);
            let at = mix(&cost.about, &random_points(&mut random, 1.0), 0.1);
            let constraints = jacobian(&at, |points| violations(&bones, points));
            let mut system = cost.hessian.clone().resize(SIZE + BONES, SIZE + BONES, 0.0);
            system.view_mut((SIZE, 0), (BONES, SIZE)).copy_from(&constraints);
            system.view_mut((0, SIZE), (SIZE, BONES)).copy_from(&constraints.transpose());
            let descent = &cost.descent - &cost.hessian * (stack(&at) - stack(&cost.about));
            let right = descent.iter().chain(&-violations(&bones, &stack(&at))).copied().collect();
            let expected = system.lu().solve(&DVector::from_vec(right)).unwrap();

            let inverse = invert(&cost.hessian).unwrap();
            let free = stack(&cost.about) + &inverse * &cost.descent;
            let step = Linearised::new(&inverse, &bones, &at).step(&free, &at).unwrap();
            assert!((step - expected.rows(0, SIZE)).amax() < 1e-7);
        }
    }

    #[test]
    fn the_minimum_has_exact_bones_and_no_neighbour_with_exact_bones_is_better() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..30 {
            let (cost, bones) = problem(&mut random);
            let value = |points: &Points| {
                let step = stack(points) - stack(&cost.about);
                step.dot(&(&cost.hessian * &step / 2.0 - &cost.descent))
            };
            let best = cost.minimise(&bones).unwrap().points;
            assert!(violations(&bones, &stack(&best)).amax() < 1e-12);
            for _ in 0..30 {
                let neighbour = project(unstack(&(stack(&best) + stack(&random_points(&mut random, 0.002)))), &bones);
                assert!(value(&neighbour) > value(&best));
            }
        }
    }

    #[test]
    fn a_spring_descends_its_numerical_gradient() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..30 {
            let (about, link) = (random_points(&mut random, 1.0), Link { from: 2, to: 7, length: 0.4 });
            let mut cost = Cost::new(&about, &about, &DMatrix::zeros(SIZE, SIZE));
            costs::spring(&mut cost, link, 0.5);
            let gradient = jacobian(&about, |points| violations(&[link], points).map(|c| (c / 0.5).powi(2) / 2.0));
            assert!((cost.descent + gradient.transpose()).amax() < 1e-6);
        }
    }

    #[test]
    fn inverts_what_is_positive_definite_and_nothing_else() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..30 {
            let mut matrix = random_covariance(&mut random);
            assert!((invert(&matrix).unwrap() * &matrix).is_identity(1e-9));
            let index = random.usize(..SIZE);
            matrix[(index, index)] = [-1.0, f64::NAN][index % 2];
            assert!(invert(&matrix).is_none());
        }
    }
}
