//! The three skinning methods, each over one batch. Mᵢ is bone i's move from rest.

use nalgebra::{Isometry3, Point3, Quaternion, Vector3};
use wide::f32x4;

use super::Packet;
use super::lanes::{LANES, Matrices, Mix, Quaternions, Vectors};

/// Where skinned vertices go.
pub struct Output<'a> {
    pub positions: &'a mut [Point3<f32>],
    pub normals: &'a mut [Vector3<f32>],
}

impl Output<'_> {
    #[inline(always)]
    fn store(&mut self, packet: &Packet, positions: Vectors, normals: Vectors) {
        for lane in 0..LANES {
            let vertex = packet.vertices[lane] as usize;
            self.positions[vertex] = positions.lane(lane).into();
            self.normals[vertex] = normals.lane(lane);
        }
    }
}

/// Linear blending: p′ = (Σ wᵢ Mᵢ) p.
pub fn linear<const N: usize>(moves: [&Isometry3<f32>; N], packets: &[Packet], out: &mut Output) {
    let matrices = moves.map(Matrices::splat);
    for packet in packets {
        let blend = Matrices::mix(&matrices, &packet.weights);
        let normals = blend.vector(packet.normals);
        let length = normals.norm_squared().fast_max(f32::MIN_POSITIVE.into()).sqrt();
        out.store(packet, blend.point(packet.positions), normals * (f32x4::ONE / length));
    }
}

/// Dual quaternion blending (Kavan and others 2008): the normalised Σ wᵢ (qᵢ + ε ½ tᵢ qᵢ) moves p.
pub fn dual_quaternion<const N: usize>(moves: [&Isometry3<f32>; N], packets: &[Packet], out: &mut Output) {
    let rotations = rotations(moves);
    let reals = rotations.map(Quaternions::splat);
    let duals: [_; N] = std::array::from_fn(|slot| {
        Quaternions::splat(Quaternion::from_imag(moves[slot].translation.vector / 2.0) * rotations[slot])
    });
    for packet in packets {
        let (real, dual) = (Quaternions::mix(&reals, &packet.weights), Quaternions::mix(&duals, &packet.weights));
        let gain = real.gain();
        let shift = (dual.vector * real.scalar - real.vector * dual.scalar + real.vector.cross(dual.vector)) * gain;
        out.store(packet, real.rotate(packet.positions, gain) + shift, real.rotate(packet.normals, gain));
    }
}

/// Spherical deformation: p′ = Q (p − C) + w₀ M₀ P₀ + w₁ M₁ P₁, with Q = slerp(q₀, q₁, w₁).
pub fn sdef(moves: [&Isometry3<f32>; 2], packets: &[Packet], pivots: &[[Vectors; 2]], out: &mut Output) {
    let rotations = rotations(moves);
    let angle = f32x4::splat(rotations[0].dot(&rotations[1]).min(1.0).acos());
    let (rotations, matrices) = (rotations.map(Quaternions::splat), moves.map(Matrices::splat));
    for (packet, pivots) in packets.iter().zip(pivots) {
        let [first, second, ..] = packet.weights;
        // Slerp weighs qₖ by sin(wₖ θ); the common factor θ / sin θ goes in the normalising.
        let turn =
            rotations[0].scaled(first * sinc(first * angle)).plus(rotations[1].scaled(second * sinc(second * angle)));
        let gain = turn.gain();
        let centre = matrices[0].point(pivots[0]) * first + matrices[1].point(pivots[1]) * second;
        out.store(packet, turn.rotate(packet.positions, gain) + centre, turn.rotate(packet.normals, gain));
    }
}

/// The rotations, each with the sign that is nearer to those before, so that blends go the short way.
#[inline(always)]
fn rotations<const N: usize>(moves: [&Isometry3<f32>; N]) -> [Quaternion<f32>; N] {
    let mut sum = Quaternion::<f32>::default();
    moves.map(|rigid| {
        let rotation = rigid.rotation.into_inner() * 1.0_f32.copysign(rigid.rotation.coords.dot(&sum.coords));
        sum += rotation;
        rotation
    })
}

/// sin x / x by its series, within 3·10⁻⁶ for x up to π/2.
#[inline(always)]
fn sinc(x: f32x4) -> f32x4 {
    let square = x * x;
    (((square * (1.0 / 362_880.0) - 1.0 / 5040.0) * square + 1.0 / 120.0) * square - 1.0 / 6.0) * square + 1.0
}
