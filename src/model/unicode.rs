//! Text in one Unicode normal form, so that a letter compares the same whether it is stored whole or in parts.

use std::borrow::Cow;

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// NFC.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

/// Composed, and in lower case.
pub(crate) fn comparable(text: &str) -> String {
    composed(text).to_lowercase()
}
