//! Requests and answers as JSON that loses nothing, for a source in another process.
//!
//! The JSON of the command line is a promise, and leaves out what only the binary needs. Such a field is
//! marked with [`is_internal`], and [`encode`] alone writes it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use parking_lot::Mutex;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Error, Result};

/// One of a few fixed words. Under this name, serde does not try to borrow it from its input.
pub(crate) type Name = &'static str;

thread_local! {
    static IS_ENCODING: Cell<bool> = const { Cell::new(false) };
    /// The host and the source whose answer is being read.
    static SENDER: RefCell<Option<(String, String)>> = const { RefCell::new(None) };
}

pub fn encode(value: &impl Serialize) -> Result<String> {
    IS_ENCODING.set(true);
    let json = serde_json::to_string(value);
    IS_ENCODING.set(false);
    json.map_err(|error| Error::unsupported("cannot encode a request or an answer").because(error))
}

pub fn decode<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| Error::damaged("cannot decode a request or an answer").because(error))
}

/// The same for the answer of a source on another machine. Each [`host`] and [`origin`] in it reads as that source's.
pub(crate) fn decode_from<T: DeserializeOwned>(host: &str, source: impl AsRef<str>, json: &str) -> Result<T> {
    SENDER.set(Some((host.into(), source.as_ref().into())));
    let answer = decode(json);
    SENDER.set(None);
    answer
}

pub(crate) fn host<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    Option::deserialize(input)
        .map(|claimed| SENDER.with_borrow(|sender| sender.as_ref().map(|(host, _)| host.clone())).or(claimed))
}

pub(crate) fn origin<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    String::deserialize(input).map(|claimed| {
        SENDER.with_borrow(|sender| sender.as_ref().map_or(claimed, |(_, source)| source.clone()))
    })
}

pub(crate) fn is_internal<T>(_: &T) -> bool {
    !IS_ENCODING.get()
}

pub(crate) fn name<'de, D: Deserializer<'de>>(input: D) -> Result<Name, D::Error> {
    keep(String::deserialize(input)?).map_err(D::Error::custom)
}

pub(crate) fn names<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Name>, D::Error> {
    Vec::deserialize(input)?.into_iter().map(keep).collect::<Result<_, _>>().map_err(D::Error::custom)
}

/// Each word is kept for good, so their number and length are bounded.
fn keep(word: String) -> Result<Name, &'static str> {
    static KEPT: Mutex<BTreeSet<Name>> = Mutex::new(BTreeSet::new());
    let mut kept = KEPT.lock();
    if kept.len() < 1_000 && word.len() < 200 && !kept.contains(word.as_str()) {
        kept.insert(word.clone().leak());
    }
    kept.get(word.as_str()).copied().ok_or("it has too many names, or too long a one")
}
