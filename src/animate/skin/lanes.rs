//! Vectors, rigid moves and quaternions, four side by side.

use std::ops::{Add, Mul, Sub};

use nalgebra::{Isometry3, Quaternion, Vector3};
use wide::f32x4;

pub const LANES: usize = 4;

/// Four vectors, as their x, y and z.
#[derive(Clone, Copy, Debug)]
pub struct Vectors(pub f32x4, pub f32x4, pub f32x4);

impl Vectors {
    pub fn gather(vectors: [Vector3<f32>; LANES]) -> Self {
        let axis = |axis: usize| f32x4::from_array(vectors.map(|vector| vector[axis]));
        Self(axis(0), axis(1), axis(2))
    }

    #[inline(always)]
    pub fn splat(vector: Vector3<f32>) -> Self {
        Self(vector.x.into(), vector.y.into(), vector.z.into())
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Vector3<f32> {
        Vector3::new(self.0.to_array()[lane], self.1.to_array()[lane], self.2.to_array()[lane])
    }

    #[inline(always)]
    pub fn norm_squared(self) -> f32x4 {
        self.0 * self.0 + self.1 * self.1 + self.2 * self.2
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self(
            self.1 * other.2 - self.2 * other.1,
            self.2 * other.0 - self.0 * other.2,
            self.0 * other.1 - self.1 * other.0,
        )
    }
}

impl Add for Vectors {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }
}

impl Sub for Vectors {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1, self.2 - other.2)
    }
}

impl Mul<f32x4> for Vectors {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: f32x4) -> Self {
        Self(self.0 * factor, self.1 * factor, self.2 * factor)
    }
}

/// What a weighted sum can be taken of.
pub trait Mix: Copy {
    fn scaled(self, weight: f32x4) -> Self;
    fn plus(self, other: Self) -> Self;

    /// Σ wᵢ itemᵢ.
    #[inline(always)]
    fn mix<const N: usize>(items: &[Self; N], weights: &[f32x4; 4]) -> Self {
        let mut sum = items[0].scaled(weights[0]);
        for slot in 1..N {
            sum = sum.plus(items[slot].scaled(weights[slot]));
        }
        sum
    }
}

/// Four affine maps, as three columns and a translation.
#[derive(Clone, Copy, Debug)]
pub struct Matrices(Vectors, Vectors, Vectors, Vectors);

impl Matrices {
    #[inline(always)]
    pub fn splat(rigid: &Isometry3<f32>) -> Self {
        let rotation = rigid.rotation.to_rotation_matrix().into_inner();
        let column = |column: usize| Vectors::splat(rotation.column(column).into());
        Self(column(0), column(1), column(2), Vectors::splat(rigid.translation.vector))
    }

    #[inline(always)]
    pub fn vector(&self, vector: Vectors) -> Vectors {
        self.0 * vector.0 + self.1 * vector.1 + self.2 * vector.2
    }

    #[inline(always)]
    pub fn point(&self, point: Vectors) -> Vectors {
        self.vector(point) + self.3
    }
}

impl Mix for Matrices {
    #[inline(always)]
    fn scaled(self, weight: f32x4) -> Self {
        Self(self.0 * weight, self.1 * weight, self.2 * weight, self.3 * weight)
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2, self.3 + other.3)
    }
}

/// Four quaternions of any length.
#[derive(Clone, Copy, Debug)]
pub struct Quaternions {
    pub scalar: f32x4,
    pub vector: Vectors,
}

impl Quaternions {
    #[inline(always)]
    pub fn splat(quaternion: Quaternion<f32>) -> Self {
        Self { scalar: quaternion.w.into(), vector: Vectors::splat(quaternion.imag()) }
    }

    /// 2 / ‖q‖², which stands in for normalising.
    #[inline(always)]
    pub fn gain(self) -> f32x4 {
        f32x4::splat(2.0) / (self.scalar * self.scalar + self.vector.norm_squared()).fast_max(f32::EPSILON.into())
    }

    /// v + gain · u × (u × v + w v), for q = (w, u).
    #[inline(always)]
    pub fn rotate(self, vector: Vectors, gain: f32x4) -> Vectors {
        vector + self.vector.cross(self.vector.cross(vector) + vector * self.scalar) * gain
    }
}

impl Mix for Quaternions {
    #[inline(always)]
    fn scaled(self, weight: f32x4) -> Self {
        Self { scalar: self.scalar * weight, vector: self.vector * weight }
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self { scalar: self.scalar + other.scalar, vector: self.vector + other.vector }
    }
}
