//! The commands that change a store.

mod branch;
mod flags;
mod locks;
mod network;
mod no_wal;
mod resume;
mod stress;
mod title;
mod unknown_holders;

const DOCKER: &str = "20260601_091228_ee65f5";
const CHAIN_ROOT: &str = "20260608_102016_daceee";
const CHAIN_TIP: &str = "20260709_180557_b904ce";
