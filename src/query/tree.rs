//! A conversation's family.
