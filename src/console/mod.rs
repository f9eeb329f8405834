//! The operator's web page and its JSON API.
