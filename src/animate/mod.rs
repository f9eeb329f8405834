//! Retargeting, keyframes and skinning.
