//! JSON as Hermes lays it out: one line, a space after each comma and colon, and UTF-8 unescaped.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        if first { Ok(()) } else { out.write_all(b", ") }
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}

/// For texts, numbers and JSON values, which cannot fail to serialize into memory.
pub(super) fn value(out: &mut Vec<u8>, value: &impl Serialize) {
    let _ = value.serialize(&mut serde_json::Serializer::with_formatter(out, Spaced));
}

pub(super) fn to_string(content: &serde_json::Value) -> String {
    let mut bytes = Vec::new();
    value(&mut bytes, content);
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The name of a member, with its colon.
pub(super) fn key(name: &str) -> Vec<u8> {
    let mut key = Vec::new();
    value(&mut key, &name);
    key.extend_from_slice(b": ");
    key
}
