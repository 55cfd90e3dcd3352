//! Cutting a long text into pieces that can each be laid out alone.

use std::ops::Range;

/// Past this a piece ends at the next blank line, and past twice this wherever it must.
const USUAL_BYTES: usize = 6_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub bytes: Range<usize>,
    /// The line that opened the code block in which this piece starts.
    pub open_fence: Option<Range<usize>>,
}

pub fn split(text: &str) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    let mut current = Chunk { bytes: 0..0, open_fence: None };
    let mut fence: Option<Range<usize>> = None;
    while current.bytes.end < text.len() {
        let start = current.bytes.end;
        let line = next_line(&text[start..]);
        let starts_line = start == 0 || text.as_bytes()[start - 1] == b'\n';
        let length = current.bytes.len();
        if length > 2 * USUAL_BYTES
            || length > USUAL_BYTES && fence.is_none() && starts_line && line.trim().is_empty()
        {
            chunks.push(std::mem::replace(
                &mut current,
                Chunk { bytes: start..start, open_fence: fence.clone() },
            ));
        }
        current.bytes.end += line.len();
        if let Some(marks) = fence_marks(line).filter(|_| starts_line && line.len() < 200) {
            fence = match fence.take() {
                None => Some(start..current.bytes.end),
                Some(open) => {
                    let closes = line.trim() == marks
                        && fence_marks(&text[open.clone()]).is_some_and(|it| marks.starts_with(it));
                    (!closes).then_some(open)
                }
            };
        }
    }
    chunks.extend((!current.bytes.is_empty()).then_some(current));
    chunks
}

/// The next line with its break, or of an endless one a stretch that ends after a space if it can.
fn next_line(rest: &str) -> &str {
    let stretch = &rest[..rest.floor_char_boundary(USUAL_BYTES)];
    let end = stretch.find('\n').or_else(|| stretch.rfind(' ').filter(|_| stretch.len() < rest.len()));
    end.map_or(stretch, |end| &stretch[..=end])
}

fn fence_marks(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let after = line.trim_start_matches(mark);
    Some(&line[..line.len() - after.len()]).filter(|marks| marks.len() >= 3 && !after.contains('`'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_small_cover_the_text_and_remember_an_open_code_block() {
        let text =
            format!("intro\n\n```rust\n{}```\n\n{}", "let 窑 = 1;\n".repeat(3_000), "é".repeat(40_000));
        let chunks = split(&text);
        assert_eq!(chunks.iter().map(|chunk| &text[chunk.bytes.clone()]).collect::<String>(), text);
        assert!(chunks.iter().all(|chunk| chunk.bytes.len() <= 3 * USUAL_BYTES));
        assert_eq!(chunks[1].open_fence.clone().map(|line| &text[line]), Some("```rust\n"));
        assert_eq!(chunks.last().unwrap().open_fence, None);
    }
}
