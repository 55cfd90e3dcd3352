//! Headless turns.
