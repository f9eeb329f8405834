//! Where the motion goes: the viewer, live receivers and files.

mod files;
mod osc;
mod picture;
mod plain;
mod rig_view;
mod tracked;
mod viewer;

pub use files::Files;
pub use osc::{Receiver, Vmc, VrChat};
pub use picture::jpeg;
pub use rig_view::write_rig_view;
pub use tracked::Tracked;
pub use viewer::{Health, Viewer};

/// Lets tracking have the processor before the calling thread, where threads have priorities of their own.
pub(crate) fn give_way() {
    // SAFETY: the call takes no pointers. On Linux it affects the calling thread alone.
    #[cfg(target_os = "linux")]
    let _ = unsafe { libc::nice(5) };
}
