//! All integration tests, linked as one binary. They run the real program on real SQLite files.
//!
//! Tests that need more than this checkout are ignored: `docs/testing.md` says how to run them.

mod support;

mod actions;
mod activity;
mod browse;
mod cleanup;
mod compatibility;
mod conformance;
mod current;
mod doctor;
mod find;
mod hosts;
mod keep;
mod layers;
mod manual;
mod reading;
mod releases;
mod selection;
mod service;
mod terminal;
mod trust;
mod turn;
