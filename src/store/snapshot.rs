//! Private copies of a store.
