//! The JSON files of our own folder. Each is an object with a `version`.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Result, files};

/// The version is read first, so that a later format is not taken for damage. `hint` is for damage.
pub(crate) fn parse<T: DeserializeOwned>(path: &Path, bytes: &[u8], version: u32, hint: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Head {
        version: u32,
    }
    // An editor may have added a byte order mark.
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let unreadable = |kind| Error::new(kind, format!("cannot read {}", path.display()));
    let damaged = |error| unreadable(ErrorKind::Damaged).because(error).with_hint(hint);
    match serde_json::from_slice::<Head>(bytes).map_err(damaged)?.version {
        found if found == version => serde_json::from_slice(bytes).map_err(damaged),
        found => Err(unreadable(ErrorKind::Unsupported)
            .because(format!("it has format version {found}"))
            .with_hint("upgrade petasos")),
    }
}

pub(crate) fn write(path: &Path, content: &impl Serialize) -> Result<()> {
    files::replace(path, format!("{:#}\n", serde_json::json!(content)).as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_format_is_told_from_damage_whatever_its_shape() {
        #[derive(Debug, Deserialize)]
        struct Stored {
            names: Vec<String>,
        }
        let read = |text: &str| parse::<Stored>(Path::new("file"), text.as_bytes(), 1, "mend it");
        assert_eq!(read("\u{feff}{\"version\": 1, \"names\": [\"a\"]}").unwrap().names, ["a"]);
        assert_eq!(read(r#"{"version": 2, "names": {}}"#).unwrap_err().kind(), ErrorKind::Unsupported);
        assert_eq!(read(r#"{"version": 1, "names": {}}"#).unwrap_err().kind(), ErrorKind::Damaged);
    }
}
