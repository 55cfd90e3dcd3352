//! Finding and mending damage.
