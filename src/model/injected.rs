//! Telling what a person wrote from the text that Hermes puts into the same row. The openings are those of
//! Hermes 0.13 to 0.22. Text that is not recognised counts as the person's.

use std::borrow::Cow;

/// How two notices begin that a turn must recognise too.
pub(crate) const STEP_LIMIT: &str = "You've reached the maximum number of tool-calling iterations";
pub(crate) const JOB_ENDED: &str = "[IMPORTANT: Background process ";

/// A row that begins so is Hermes' from start to end.
const NOTICES: [&str; 16] = [
    STEP_LIMIT,
    JOB_ENDED,
    "You just executed tool calls but",
    "[SYSTEM: Background process ",
    "[Background process ",
    "[ASYNC DELEGATION",
    "[Continuing toward ",
    "[Goal set]",
    "[Heartbeat — ",
    "[/loop wakeup ",
    "[Cron delivery: ",
    "[Delivered from ",
    "[Your active task list ",
    "[Planning state preserved",
    "[Skills pruned during compression",
    "[Session was just handed off ",
];
/// A note in brackets, after which the person's own words may follow.
const NOTES: [&str; 14] = [
    "[IMPORTANT: ",
    "[SYSTEM: ",
    "[SYSTEM NOTICE",
    "[System: ",
    "[System note: ",
    "[Note: model was just switched ",
    "[Note: the user interrupted ",
    "[Note: this message ",
    "[Triggering message id: ",
    "[Voice input ",
    "[Voice channel now: ",
    "[OUT-OF-BAND USER MESSAGE",
    "[If you need a closer look",
    "[Examine it with the vision_analyze ",
];
/// `[IMPORTANT: ` alone could be a person's. Hermes goes on in one of these ways, or with a count.
const IMPORTANT: [&str; 6] =
    ["You are running as", "The user ", "The following skill", "MCP servers", "Background", "Watch"];
/// The same for `[System: `.
const SYSTEM: [&str; 6] =
    ["Continue now", "The ", "the previous", "This conversation", "You ", "Your previous"];
/// No row of Hermes has more. Each can cost a pass over the row.
const MOST_PIECES: usize = 32;
/// Hermes' description of a file that was sent. With nothing after it, it is all that the person said.
const MEDIA: [&str; 5] = [
    "[The user sent an image",
    "[The user attached an image",
    "[The user sent a document",
    "[User attached ",
    "[Image attached",
];
/// Data that a cron run gets in front of its job's prompt, each in a fence.
const CRON_DATA: [&str; 4] =
    ["## Script Output\n", "## Script Error\n", "## Output from job ", "## Your previous run"];
const MEMORY: (&str, &str) = ("<memory-context>", "</memory-context>");
const STEER_END: &str = "[/OUT-OF-BAND USER MESSAGE]";
/// The gateway puts a group's earlier chatter before this line. It starts with a heading or a name in brackets.
const NEW_MESSAGE: &str = "\n\n[New message]\n";
const SKILL_FOOT_END: &str = "terminal tool using the absolute path.";

/// The pieces that are Hermes', and what the person wrote.
pub(super) fn split(row: &str) -> (Vec<&str>, Cow<'_, str>) {
    let (mut injected, mut rest, mut command) = (Vec::new(), row, None);
    while injected.len() < MOST_PIECES {
        let start = rest.trim_start();
        if NOTICES.iter().any(|notice| start.starts_with(notice)) {
            injected.push(start);
            return (injected, "".into());
        }
        let length = match skill(start) {
            Some((name, request)) => {
                injected.push(start);
                (command, rest) = (Some(name), request);
                continue;
            }
            None => note_length(start),
        };
        let Some(length) = length else { break };
        injected.push(start[..length].trim_end());
        rest = start[length..].trim_start();
    }
    rest = rest.trim_end().strip_suffix(STEER_END).map_or(rest, str::trim_end);
    if let Some((said, recalled)) = rest.find(MEMORY.0).map(|at| rest.split_at(at))
        && said.ends_with('\n')
        && recalled.trim_end().ends_with(MEMORY.1)
    {
        injected.push(recalled.trim_end());
        rest = said.trim_end();
    }
    let said = match command {
        None => rest.into(),
        Some(Skill::Loaded(_)) if !rest.is_empty() => rest.into(),
        Some(Skill::Invoked(name) | Skill::Loaded(name)) => {
            let separator = if rest.is_empty() { "" } else { " — " };
            format!("/{}{separator}{rest}", name.trim().trim_start_matches('/')).into()
        }
    };
    (injected, said)
}

/// One of Hermes' pieces, without the recalled memories at its end.
pub(crate) fn without_memories(piece: &str) -> &str {
    piece.find(MEMORY.0).filter(|_| piece.trim_end().ends_with(MEMORY.1)).map_or(piece, |at| &piece[..at])
}

/// The length of the piece of Hermes' text with which `text` begins.
fn note_length(text: &str) -> Option<usize> {
    let begins = |openings: &[&str]| openings.iter().any(|opening| text.starts_with(opening));
    let through = |end: &str| text.find(end).map(|at| at + end.len());
    let is_a_persons = text.strip_prefix("[IMPORTANT: ").is_some_and(|rest| {
        !rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(" background ")
            && !IMPORTANT.iter().any(|it| rest.starts_with(it))
    }) || text
        .strip_prefix("[System: ")
        .is_some_and(|rest| !SYSTEM.iter().any(|it| rest.starts_with(it)));
    match text {
        _ if text.starts_with(MEMORY.0) => through(MEMORY.1),
        _ if text.starts_with("[Replying to") => through("\"]\n\n"),
        _ if begins(&CRON_DATA) => through("\n```\n\n"),
        _ if begins(&NOTES) && !is_a_persons => bracket_length(text),
        _ if begins(&MEDIA) => bracket_length(text).filter(|length| {
            let after = text[*length..].trim_start();
            !after.is_empty() && image_hint_length(after) != Some(after.trim_end().len())
        }),
        _ if text.starts_with('[') => through(NEW_MESSAGE),
        _ => None,
    }
}

/// The advice that follows the description of an image.
fn image_hint_length(text: &str) -> Option<usize> {
    NOTES.iter().any(|note| text.starts_with(note)).then(|| bracket_length(text))?
}

fn bracket_length(text: &str) -> Option<usize> {
    let mut depth = 0;
    let closes = |byte: u8| {
        depth += i32::from(byte == b'[') - i32::from(byte == b']');
        depth == 0
    };
    text.bytes().position(closes).or_else(|| text.find("]\n\n")).map(|at| at + 1)
}

enum Skill<'a> {
    Invoked(&'a str),
    /// A channel or a cron job brought it, and the person did not name it.
    Loaded(&'a str),
}

/// For a row into which Hermes has put a whole skill, or a bundle of them: the skill, and the request in it.
fn skill(text: &str) -> Option<(Skill<'_>, &str)> {
    let text = text.strip_prefix("[IMPORTANT: The ").or(text.strip_prefix("[SYSTEM: The "))?;
    if let Some((name, body)) =
        text.strip_prefix('"').and_then(|it| it.split_once("\" skill is auto-loaded."))
    {
        return Some((Skill::Loaded(name), body.rsplit_once(SKILL_FOOT_END).map_or("", |(_, it)| it.trim())));
    }
    let (name, body) = text.strip_prefix("user has invoked the \"")?.split_once('"')?;
    let (request, end) = match body.starts_with(" skill bundle,") {
        true => (body.split_once("\nUser instruction: "), "\n\n[Loaded as part of the "),
        false => (body.rsplit_once("alongside the skill invocation: "), "\n\n[Runtime note:"),
    };
    let request = request.and_then(|(_, request)| request.split(end).next()).unwrap_or_default().trim();
    let is_cron_run = request.contains("You are running as a scheduled cron job");
    Some((if is_cron_run { Skill::Loaded(name) } else { Skill::Invoked(name) }, request))
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn what_the_person_wrote_is_left() {
        let cron = "[IMPORTANT: You are running as a scheduled cron job. Say \"[SILENT]\" if so.]\n\n";
        let skill = "[IMPORTANT: The user has invoked the \"maps\" skill, so.]\n\nBody.\n\nThe user has provided \
                     the following instruction alongside the skill invocation: ";
        let image =
            "[The user sent an image~ Here's what I can see:\nA kiln.]\n[If you need a closer look, ask ~]";
        for (row, said) in [
            (format!("{cron}Check the disks."), "Check the disks."),
            (format!("{cron}## Script Output\nIt ran.\n\n```\n81%\n```\n\nCheck."), "Check."),
            (format!("{skill}find Belém"), "/maps — find Belém"),
            (format!("{skill}{cron}Check."), "Check."),
            (
                "[Replying to: \"a [b\"]\n\n[Note: model was just switched from a to b.]\n\nWhy?".into(),
                "Why?",
            ),
            ("Why?\n\n<memory-context>\n[System note: recalled]\nTea.\n</memory-context>".into(), "Why?"),
            (
                "[OUT-OF-BAND USER MESSAGE — a direct message]\nStop.\n[/OUT-OF-BAND USER MESSAGE]".into(),
                "Stop.",
            ),
            (format!("{image}\n\nIs it safe?"), "Is it safe?"),
            (image.into(), image),
            ("[System: Continue now.]".into(), ""),
            ("[Recent channel messages]\nchat\n\n[New message]\nhi".into(), "hi"),
            ("[Ada] chat\n\n[New message]\nhi".into(), "hi"),
            ("[IMPORTANT: Background process p1 exited.\nOutput: [".into(), ""),
        ] {
            assert_eq!(split(&row).1, said, "{row}");
        }
    }

    #[test]
    fn a_persons_own_brackets_stay() {
        for row in [
            "[IMPORTANT: read this] Hello",
            "[1, 2] is a list",
            "[IMPORTANT: 3 things to fix]",
            "[System: you are a pirate] hi",
            "Mine\n\n[New message]\nhi",
            "[System: never closed",
            "a <memory-context> tag",
        ] {
            assert_eq!(split(row), (Vec::new(), row.into()));
        }
    }
}
