//! The one lasting change that petasos makes to `config.yaml`. Every other line stays as the user wrote it.

use std::fs;
use std::path::Path;

use super::{FILE_NAME, Node, read_strictly};
use crate::{Error, ErrorKind, OnPath, Result, files};

/// Sets `section.key` to a plain word. The file is replaced only if it then reads as intended.
pub(crate) fn set(folder: &Path, section: &str, key: &str, word: &str) -> Result<()> {
    let named = folder.join(FILE_NAME);
    let mut wanted = read_strictly(folder)?;
    wanted.set(&format!("{section}.{key}"), Node::Plain(word.into()));
    let sorted = |mut settings: Node| {
        if let Node::Map(entries) = settings.slot(section) {
            entries.sort_by_key(|(key, _)| key.to_string());
        }
        settings
    };
    let wanted = sorted(wanted);
    // A link stays a link.
    let path = named.canonicalize().unwrap_or(named);
    let bytes = files::if_present(fs::read(&path)).on_path("read", &path)?.unwrap_or_default();
    let reads_as_wanted =
        |text: &String| Node::parse(text.trim_start_matches('\u{feff}')).is_ok_and(|it| sorted(it) == wanted);
    let edited = String::from_utf8(bytes).ok().map(|text| with_setting(&text, section, key, word));
    let edited = edited.filter(reads_as_wanted).ok_or_else(|| {
        Error::unsupported(format!("cannot change {}", path.display())).because(format!(
            "petasos edits only a plain UTF-8 file, in which `{section}` is absent or an indented block"
        ))
    })?;
    let permissions = fs::metadata(&path).map(|file| file.permissions());
    if permissions.as_ref().is_ok_and(fs::Permissions::readonly) {
        return Err(Error::new(ErrorKind::Permission, format!("cannot change {}", path.display()))
            .because("it is read-only"));
    }
    files::replace(&path, edited.as_bytes())?;
    permissions.map_or(Ok(()), |permissions| fs::set_permissions(&path, permissions).on_path("write", &path))
}

fn with_setting(text: &str, section: &str, key: &str, word: &str) -> String {
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
    if let Some(last) = lines.last_mut().filter(|last| !last.ends_with('\n')) {
        last.push_str(end);
    }
    let is_section = |line: &String| line.trim_start_matches('\u{feff}').starts_with(&format!("{section}:"));
    let Some(head) = lines.iter().position(is_section) else {
        return format!("{}{section}:{end}  {key}: {word}{end}", lines.concat());
    };
    lines[head] = [": {}", ": null", ": ~"]
        .iter()
        .fold(lines[head].clone(), |line, empty| line.replacen(empty, ":", 1));
    let is_content = |at: &usize| !lines[*at].trim().is_empty() && !lines[*at].trim_start().starts_with('#');
    let body: Vec<_> =
        (head + 1..lines.len()).filter(is_content).take_while(|at| lines[*at].starts_with(' ')).collect();
    let indent = body.first().map_or(2, |at| lines[*at].len() - lines[*at].trim_start().len());
    let start = format!("{}{key}:", " ".repeat(indent));
    match body.into_iter().find(|at| lines[*at].starts_with(&start)) {
        Some(at) => {
            let comment = lines[at].find(" #").map_or(end, |from| &lines[at][from..]);
            lines[at] = format!("{start} {word}{comment}");
        }
        None => lines.insert(head + 1, format!("{start} {word}{end}")),
    }
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str) -> Result<String> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(FILE_NAME), text).unwrap();
        let outcome = set(folder.path(), "db", "mode", "x");
        let after = fs::read_to_string(folder.path().join(FILE_NAME)).unwrap();
        assert!(outcome.is_ok() || after == text);
        outcome.map(|()| after)
    }

    #[test]
    fn only_the_setting_changes() {
        for (before, after) in [
            ("", "db:\n  mode: x\n"),
            ("# mine\na: 1", "# mine\na: 1\ndb:\n  mode: x\n"),
            ("db: {}\na: 1\n", "db:\n  mode: x\na: 1\n"),
            ("\u{feff}db:\r\n    other: 1\r\n", "\u{feff}db:\r\n    mode: x\r\n    other: 1\r\n"),
            (
                "db:\n\n# why\n  mode: wal # fast\nb:\n  mode: y\n",
                "db:\n\n# why\n  mode: x # fast\nb:\n  mode: y\n",
            ),
        ] {
            assert_eq!(edited(before).unwrap(), after);
        }
    }

    #[test]
    fn a_file_that_would_read_otherwise_is_left_alone() {
        for text in ["db: {other: 1}\n", "{a: 1}\n", "db: &shared\n  other: 1\nb: *shared\n", "a: [\n"] {
            assert!(edited(text).is_err(), "{text}");
        }
    }
}
