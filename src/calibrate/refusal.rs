//! Why a take cannot calibrate the cameras, and what to do about it.

/// A reason for giving no calibration. Its text tells the operator what to do.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    /// There are fewer than two cameras.
    #[error("calibration needs two cameras")]
    OneCamera,
    /// The named camera found nobody, or hardly ever.
    #[error("camera {0} does not see the dancer: aim it so that the whole body is in its picture, in good light")]
    Unseen(String),
    /// The cameras saw the dancer together for only this many seconds.
    #[error("the cameras saw the dancer together for only {0:.1} s: keep moving in view of both for 10 to 20 s")]
    TooShort(f64),
    /// The named camera hardly ever has the feet in its picture.
    #[error("the dancer's feet are out of camera {0}'s view: tilt it down or move it back, to show the whole body")]
    FeetHidden(String),
    /// The dancer kept one pose.
    #[error("the dancer does not move: walk around the stage, turn, and move arms and legs for 10 to 20 s")]
    Still,
    /// No clock and geometry explain the two named feeds together.
    #[error(
        "{0} and {1} do not show the same movement: use videos of one take, started within 10 s of each other, \
         with one person in view and cameras that stand still"
    )]
    DifferentTakes(String, String),
    /// The two named cameras look along nearly the same line; this is their angle in degrees.
    #[error(
        "cameras {0} and {1} look along nearly the same line ({2:.0}° apart), so they cannot judge depth: \
         place them 60° to 120° apart around the dancer"
    )]
    NarrowAngle(String, String, f64),
    /// The first part of the take wants another geometry than the rest.
    #[error("a camera moved during the calibration: fix both cameras firmly, and start again")]
    Moved,
    /// A saved calibration does not explain what the cameras see.
    #[error("the saved calibration does not fit these cameras: leave out --calibration to calibrate them again")]
    Stale,
    /// The dancer was never seen standing.
    #[error("the floor was not found: stand and walk for part of the time, with the whole body in both pictures")]
    NoFloor,
    /// A solution exists, but fails the check that this text names.
    #[error("the calibration is not reliable: {0}")]
    Unreliable(String),
}
