//! The colour codes that tools leave in their output.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Drops the codes for colour and for erasing a line. Any other escape stays, to be shown as a symbol.
#[doc(hidden)]
pub fn without_colours(text: &str) -> Cow<'_, str> {
    static CODE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new("\x1b\\[[0-9;]*[mK]").ok());
    let code = text.contains('\x1b').then(|| CODE.as_ref()).flatten();
    code.map_or(text.into(), |code| code.replace_all(text, ""))
}
