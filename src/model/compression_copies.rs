//! Telling what was said from the copies that compression makes of it.
//!
//! Each time Hermes compresses a conversation, in a new segment or in place, it stores the first few
//! turns again, then a summary, then the last few turns. The copies carry no mark and often have new
//! times, while people do repeat themselves. So a row counts as a copy only where compression puts one:
//! in a run, next to such a boundary, that repeats the conversation's start or its end so far. In doubt
//! a row is shown.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::Message;

/// The longest run of kept turns that is looked for. It bounds the work at each boundary.
const LONGEST_RUN: usize = 1_000;

/// What is needed to recognise a message again, without its text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fingerprint {
    /// `None` for a summary that has its row to itself.
    speech: Option<u64>,
    time_bits: Option<u64>,
    summary: bool,
}

impl Fingerprint {
    /// What is said, whenever and in whichever row.
    pub(crate) fn speech(self) -> Option<u64> {
        self.speech
    }

    pub(crate) fn has_summary(self) -> bool {
        self.summary
    }

    pub(crate) fn of(message: &Message) -> Self {
        let (summary, speech) = message.summary_and_speech();
        let mut hasher = DefaultHasher::new();
        (&message.role, &message.tool_call_id).hash(&mut hasher);
        // Compression shortens the output and arguments of old tool calls, but keeps their ids.
        if message.tool_call_id.is_none() {
            speech.trim().hash(&mut hasher);
        }
        message.tool_calls.iter().for_each(|call| (&call.id, &call.name).hash(&mut hasher));
        let speaks = summary.is_none() || !speech.is_empty() || !message.tool_calls.is_empty();
        let (speech, time_bits) = (speaks.then(|| hasher.finish()), message.timestamp.map(f64::to_bits));
        Self { speech, time_bits, summary: summary.is_some() }
    }
}

/// A row of a conversation, in order.
pub(crate) struct Row {
    pub(crate) print: Fingerprint,
    /// It is the first of a segment, or the first live row after compacted ones.
    pub(crate) starts_generation: bool,
}

/// For each row, whether what it says is a copy. A summary in the row is never one.
pub(crate) fn find(rows: &[Row]) -> Vec<bool> {
    let mut copy = vec![false; rows.len()];
    // The speech so far without its copies, and the rows that hold it.
    let (mut said, mut said_in) = (Vec::<u64>::new(), Vec::<usize>::new());
    // Speech from before the last boundary. The same words at the same instant are the same message.
    let mut earlier = HashSet::new();
    let mut generation_start = 0;
    for (at, row) in rows.iter().enumerate() {
        if at > 0 && (row.starts_generation || row.print.summary) {
            let mut ahead = speech_from(rows, at);
            if !row.print.summary {
                let head = ahead.iter().zip(&said).take_while(|((_, ours), theirs)| ours == *theirs).count();
                ahead.drain(..head).for_each(|(index, _)| copy[index] = true);
            } else if !row.starts_generation {
                let own = said_in.iter().rev().take_while(|index| **index >= generation_start).count();
                let kept = said.len() - overlap(&said, &said[..own.min(said.len() / 2)]);
                said.truncate(kept);
                said_in.drain(kept..).for_each(|index| copy[index] = true);
            }
            let speech: Vec<_> = ahead.iter().map(|(_, speech)| *speech).collect();
            ahead[..overlap(&said, &speech)].iter().for_each(|(index, _)| copy[*index] = true);
            earlier
                .extend(rows[generation_start..at].iter().map(|row| (row.print.speech, row.print.time_bits)));
            generation_start = at;
        }
        let Some(speech) = row.print.speech else { continue };
        copy[at] |= row.print.time_bits.is_some() && earlier.contains(&(Some(speech), row.print.time_bits));
        if !copy[at] {
            said.push(speech);
            said_in.push(at);
        }
    }
    copy
}

/// The speech from `start` up to the next boundary, with the index of each row.
fn speech_from(rows: &[Row], start: usize) -> Vec<(usize, u64)> {
    (rows.iter().enumerate().skip(start).take(LONGEST_RUN))
        .take_while(|(at, row)| *at == start || !(row.starts_generation || row.print.summary))
        .filter_map(|(at, row)| Some((at, row.print.speech?)))
        .collect()
}

/// The length of the longest end of `before` with which `after` starts.
fn overlap(before: &[u64], after: &[u64]) -> usize {
    let longest = before.len().min(after.len()).min(LONGEST_RUN);
    (1..=longest).rev().find(|length| before.ends_with(&after[..*length])).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a message, `S` a summary, `|` a new generation, and `+` a summary in the next row.
    fn shown(script: &str) -> String {
        let (mut rows, mut letters) = (Vec::new(), Vec::new());
        let (mut starts_generation, mut merged) = (false, false);
        for (time, letter) in script.chars().enumerate() {
            match letter {
                '|' => starts_generation = true,
                '+' => merged = true,
                _ => {
                    let speech = (letter != 'S').then_some(letter as u64);
                    let print = Fingerprint {
                        speech,
                        time_bits: Some(time as u64),
                        summary: merged || letter == 'S',
                    };
                    rows.push(Row { print, starts_generation });
                    letters.push(letter);
                    (starts_generation, merged) = (false, false);
                }
            }
        }
        letters.iter().zip(find(&rows)).filter(|(_, copy)| !copy).map(|(letter, _)| letter).collect()
    }

    #[test]
    fn kept_heads_and_tails_are_copies() {
        assert_eq!(shown("abcdef|abSefgh|abSghij"), "abcdefSghSij");
        assert_eq!(shown("abcdefabSefgh|abSghij"), "abcdefSghSij");
        assert_eq!(shown("abcdef|ab+efgh"), "abcdefgh");
        assert_eq!(shown("abcdef|Sefgh"), "abcdefSgh");
        assert_eq!(shown("abcdef|abefgh"), "abcdefgh");
    }

    #[test]
    fn what_people_repeat_is_kept() {
        assert_eq!(shown("ababab"), "ababab");
        assert_eq!(shown("abcdcd|abScdxcdab"), "abcdcdSxcdab");
        assert_eq!(shown("abcab|abSxy"), "abcabSxy");
        assert_eq!(shown("abcd|xyab"), "abcdxyab");
    }
}
