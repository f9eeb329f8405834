//! The console's API, against the real program. tests/external/test_console.py works the page.

mod access;
mod client;
mod editor;
mod settings;
mod show;
