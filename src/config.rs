//! A show's settings.
