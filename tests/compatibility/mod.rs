//! What a release promised still holds: its library, its commands and flags, its JSON, and what it stored.
//!
//! `docs/testing.md` says how to record a new release.

mod answers;
mod flags;
mod home;
// Compiling it is the test.
#[allow(unused, clippy::all)]
#[rustfmt::skip]
mod library_0_1_0;

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::fixture;

const DOCKER: &str = "20260601_091228_ee65f5";
const CHAIN_TIP: &str = "20260709_180557_b904ce";
const DELEGATOR: &str = "20260617_150021_dfa36d";

/// The part `name` of the record of each release. With `PETASOS_TEST_RECORD=VERSION`, `record` first makes
/// it for that version, from the program under test.
fn recorded(name: &str, record: impl FnOnce(&Path)) -> Vec<PathBuf> {
    let releases = fixture("releases");
    if let Some(version) = std::env::var_os("PETASOS_TEST_RECORD") {
        fs::create_dir_all(releases.join(&version)).unwrap();
        record(&releases.join(version).join(name));
    }
    let parts: Vec<_> = fs::read_dir(releases).unwrap().map(|it| it.unwrap().path().join(name)).collect();
    assert!(!parts.is_empty());
    parts
}
