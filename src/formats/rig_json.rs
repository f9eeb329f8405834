//! The rig_json format.
