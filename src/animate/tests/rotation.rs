use super::*;
use crate::animate::Curve;
use crate::animate::limb::reach;
use crate::animate::rotation::{about, arc, slerp, twist_angle};

#[test]
fn an_arc_arrives_even_when_the_directions_are_opposite() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..1000 {
        let from = any_vector(&mut random);
        for to in [any_vector(&mut random), from, -from, any_vector(&mut random) * 1e-3 - from] {
            assert!((arc(&from, &to) * from.normalize() - to.normalize()).norm() < 5e-3, "{from} to {to}");
        }
    }
    assert_eq!(arc(&Vector3::zeros(), &Vector3::x()), Turn::identity());
}

#[test]
fn the_twist_is_recovered_from_under_any_swing() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..1000 {
        let (axis, angle) = (any_vector(&mut random).normalize(), random.f32() * 6.0 - 3.0);
        let swing = Turn::from_scaled_axis(axis.cross(&any_vector(&mut random)));
        assert!((twist_angle(&(swing * about(&axis, angle)), &axis) - angle).abs() < 1e-3);
    }
}

#[test]
fn slerp_goes_the_short_way_at_a_steady_speed() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..1000 {
        let (from, to, amount) = (any_turn(&mut random, 4.0), any_turn(&mut random, 4.0), random.f32());
        let between = slerp(&from, &to, amount);
        assert!((from.angle_to(&between) - amount * from.angle_to(&to)).abs() < 2e-3);
        assert!((between.angle_to(&to) - (1.0 - amount) * from.angle_to(&to)).abs() < 2e-3);
    }
}

#[test]
fn a_straight_leg_reaches_what_it_can_and_points_at_the_rest() {
    let mut random = fastrand::Rng::with_seed(5);
    let bones = [Vector3::z() * -0.5, Vector3::z() * -0.4];
    for _ in 0..1000 {
        let target = any_vector(&mut random);
        let [upper, lower] = reach(bones, &Vector3::x(), &target, 0.0);
        let expected = target.normalize() * target.norm().clamp(0.1, 0.9);
        assert_near((upper * bones[0] + lower * bones[1]).into(), expected.into(), 1e-3);
        assert!((upper.inverse() * lower * bones[1]).y > -1e-4, "the knee bends backwards");
    }
}

#[test]
fn a_smooth_curve_is_the_cubic_step() {
    for time in (0..=20).map(|step| step as f32 / 20.0) {
        assert!((Curve::SMOOTH.ease(time) - time * time * (3.0 - 2.0 * time)).abs() < 1e-4);
    }
}
