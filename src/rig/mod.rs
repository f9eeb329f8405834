//! Rig extraction by visible repulsive force.
