//! Writing conversations out.
