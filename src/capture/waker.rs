//! Wakes a thread that waits on a frozen webcam, since nokhwa's read has no timeout.

#[cfg(target_os = "linux")]
pub use linux::Waker;

/// Elsewhere, the system ends the read when the camera goes.
#[cfg(not(target_os = "linux"))]
#[derive(Default)]
pub struct Waker {}

#[cfg(not(target_os = "linux"))]
impl Waker {
    pub fn interrupt(&self) -> super::Interrupt {
        Box::new(|| {})
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::sync::Arc;

    use parking_lot::Mutex;

    /// Signals the thread that made it, for as long as it lives. The driver's `poll` then fails.
    pub struct Waker(Arc<Mutex<Option<libc::pthread_t>>>);

    impl Default for Waker {
        fn default() -> Self {
            extern "C" fn ignore(_: libc::c_int) {}
            // SAFETY: the handler does nothing, and nothing else in the program uses this signal.
            let thread = unsafe {
                libc::signal(libc::SIGURG, ignore as *const () as libc::sighandler_t);
                libc::pthread_self()
            };
            Self(Arc::new(Mutex::new(Some(thread))))
        }
    }

    impl Waker {
        pub fn interrupt(&self) -> crate::capture::Interrupt {
            let thread = self.0.clone();
            Box::new(move || {
                if let Some(thread) = *thread.lock() {
                    // SAFETY: the thread lives, because it clears this entry under the same lock first.
                    unsafe { libc::pthread_kill(thread, libc::SIGURG) };
                }
            })
        }
    }

    impl Drop for Waker {
        fn drop(&mut self) {
            *self.0.lock() = None;
        }
    }
}
