//! Leaked keys, and their removal, in words.

use petasos::secrets;

use crate::format::counted;

pub const REVOKE: &str = "Revoke each real key where it was issued. It was sent to the model's provider, and removing it here does not take that back.";

/// Where a key was found.
pub fn place_of(finding: &secrets::Finding) -> String {
    let row = match (&finding.session_id, finding.message_id) {
        (Some(session), Some(message)) => format!("{session}, message {message} "),
        (Some(session), None) => format!("{session} "),
        (None, _) => String::new(),
    };
    let store = match finding.place {
        secrets::Place::Trash => "in the trash: ",
        secrets::Place::Kept => "in the kept store: ",
        _ => "",
    };
    if row.is_empty() {
        format!("{store}{}", finding.within)
    } else {
        format!("{store}{row}({})", finding.within)
    }
}

pub fn scrub_warning(keys: usize) -> String {
    format!(
        "This replaces {} by “{}” in the store, the kept store, the trash and the side files. There is no undo, and no backup is made. Hermes must be stopped to erase the old bytes.",
        counted(keys as u64, "key"),
        secrets::MARKER
    )
}

pub fn scrub_summary(done: &secrets::Scrubbed) -> Vec<String> {
    let erased = if done.stopped.is_none() { ", and erased the old bytes from the store" } else { "" };
    let mut lines = vec![format!("Replaced the keys in {}{erased}.", counted(done.scrubbed, "place"))];
    if !done.copies_left.is_empty() {
        lines.push("These files still have a copy, so edit or delete them:".into());
    } else if done.warnings.is_empty() {
        lines.push(
            "A search of this home found no copy. Compressed files, and those elsewhere, were not searched."
                .into(),
        );
    }
    lines.extend(done.copies_left.iter().map(|path| format!("  {path}")));
    lines
}
