//! Doctor and repair.
