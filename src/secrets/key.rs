//! A key that was found, and the ways in which it can be spelled.

use regex::bytes::{Captures, Regex, RegexBuilder};
use sha2::{Digest, Sha256};

use super::MARKER;
use crate::model::secrets::abridge;
use crate::{Error, ErrorKind, Result};

#[derive(Clone)]
pub(super) struct Key {
    /// Its text, or each line of a private key.
    pub(super) parts: Vec<String>,
    pub(super) kind: String,
}

impl Key {
    pub(super) fn id(&self) -> String {
        format!("{:x}", Sha256::digest(self.parts.concat()))[..10].to_owned()
    }

    pub(super) fn masked(&self) -> String {
        // Both ends of a short one would be half of it.
        let whole = self.parts.concat();
        match whole.chars().count() {
            18..30 => whole.chars().take(3).chain("...".chars()).collect(),
            _ => abridge(&whole),
        }
    }

    /// Whether `other` is a piece of it, such as a copy that was cut off.
    pub(super) fn contains(&self, other: &Self) -> bool {
        self.parts.concat().contains(&other.parts.concat())
    }
}

/// All spellings of some keys: as they are, and as they stand inside JSON once and twice.
pub(super) struct Needles {
    pattern: Regex,
    pub(super) longest: usize,
}

impl Needles {
    pub(super) fn of(keys: &[Key]) -> Result<Self> {
        let mut all = Vec::new();
        for part in keys.iter().flat_map(|key| &key.parts) {
            let once = [in_json(part), in_ascii(&in_json(part))];
            all.extend(once.iter().map(|it| in_json(it)).chain(once.clone()).chain([part.clone()]));
        }
        // One key can be the start of another.
        all.sort_by(|one, other| (other.len(), one).cmp(&(one.len(), other)));
        all.dedup();
        let longest = all.first().ok_or_else(|| Error::usage("no key was chosen"))?.len();
        Ok(Self {
            pattern: regex(&all.iter().map(|it| regex::escape(it)).collect::<Vec<_>>().join("|"))?,
            longest,
        })
    }

    pub(super) fn are_in(&self, text: &[u8]) -> bool {
        self.pattern.is_match(text)
    }

    /// `text` with the marker for each key. What only seems one, since it begins inside an escape such as `\n`, stays.
    pub(super) fn replace(&self, text: &[u8]) -> Vec<u8> {
        let replacement = |found: &Captures| {
            let found = found.get_match();
            let backslashes = text[..found.start()].iter().rev().take_while(|byte| **byte == b'\\').count();
            let is_escape = backslashes % 2 == 1
                && found.as_bytes().first().is_some_and(|byte| b"nrtbfu\"/\\".contains(byte));
            if is_escape { found.as_bytes() } else { MARKER.as_bytes() }.to_vec()
        };
        self.pattern.replace_all(text, replacement).into_owned()
    }
}

/// The error does not quote the pattern, which may hold keys.
pub(super) fn regex(pattern: &str) -> Result<Regex> {
    let built = RegexBuilder::new(pattern).unicode(false).size_limit(256 << 20).build();
    built.map_err(|_| {
        Error::new(ErrorKind::TooLarge, "there are too many keys at once").with_hint("name some of them")
    })
}

fn in_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// As Python writes JSON.
fn in_ascii(text: &str) -> String {
    text.encode_utf16()
        .map(|unit| if unit < 128 { char::from(unit as u8).into() } else { format!("\\u{unit:04x}") })
        .collect()
}
