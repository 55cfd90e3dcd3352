//! Conversations found by what they are called: a title, an id, a tag, a note, or how an untitled one began.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::slice;

use frizbee::{CaseMatching, Config};

use super::fold::tokens;
use super::{Evidence, Folded, Matcher, RUNS_PER_JOB, TRIGRAM, Term};
use crate::Result;
use crate::model::Opening;
use crate::store::{Cells, ReadTransaction, Tags};

/// Fewer characters than this turn up in ids by chance.
const TELLING_PART_OF_ID: usize = 6;
/// For words too short for the indexes, this many of the latest first prompts are read.
const RECENT_PROMPTS: usize = 200;

/// A session whose name matches. Its row id is good within one read.
pub(super) struct Named {
    pub(super) rowid: i64,
    pub(super) evidence: Evidence,
    pub(super) whole_words: bool,
    /// Enough runs of its cron job come before it.
    repeats: bool,
}

/// All of them, the best and newest first. Titles and ids come from their indexes.
pub(super) fn matching(db: &ReadTransaction, matcher: &Matcher) -> Result<Vec<Named>> {
    let (mut named, tags) = (Vec::new(), db.tags());
    for (part, db) in db.parts() {
        let mut own = by_title(db, matcher)?;
        own.extend(by_id(db, matcher)?);
        own.extend(by_tag_or_note(db, &tags, matcher)?);
        if matcher.pattern().is_none() && matcher.terms().all(Term::is_short) {
            own.extend(by_recent_prompt(db, matcher)?);
        }
        named.extend(own.into_iter().map(|it| Named { rowid: part.shared_rowid(it.rowid), ..it }));
    }
    named.sort_by_key(|it| (it.repeats, it.evidence, !it.whole_words, Reverse(it.rowid)));
    Ok(named)
}

/// How a title or a first prompt matches, with no typo.
pub(super) fn judge(matcher: &Matcher, name: &Folded) -> Option<(Evidence, bool)> {
    let seen = slice::from_ref(name);
    if !matcher.accepts(seen, |term| term.is_part_of(name)) {
        return None;
    }
    Some(match matcher.accepts(seen, |term| term.is_in(name)) {
        true => (Evidence::Name, matcher.accepts(seen, |term| term.is_whole_in(name))),
        false => (Evidence::PartOfName, false),
    })
}

fn by_title(db: &ReadTransaction, matcher: &Matcher) -> Result<Vec<Named>> {
    let mut typos: Vec<_> = matcher.terms().filter_map(Typos::of).collect();
    let mut found = Vec::new();
    db.each("SELECT rowid, title FROM sessions WHERE title IS NOT NULL", [], |row| {
        if let Some(title) =
            row.cell(1).as_bytes().ok().filter(|title| is_latin(title) && matcher.pattern().is_none())
        {
            let may_have = |term: &Term| typos.iter().all(|it| it.word != term.folded || it.may_be_in(title));
            if !matcher.accepts(&[], may_have) {
                return Ok(ControlFlow::Continue(()));
            }
        }
        let title = row.str(1).unwrap_or_default();
        let folded = Folded::new(&title);
        let nearly = |term: &Term| {
            term.is_part_of(&folded)
                || typos.iter_mut().any(|it| it.word == term.folded && it.forgive(&folded.text))
        };
        let by_pattern = matcher.pattern().filter(|it| it.is_in(&title)).map(|_| (Evidence::Name, true));
        let verdict = by_pattern.or_else(|| judge(matcher, &folded)).or_else(|| {
            matcher.accepts(slice::from_ref(&folded), nearly).then_some((Evidence::NameWithTypo, false))
        });
        if let Some(verdict) = verdict {
            let job = title.rsplit_once(" · ").map(|(job, _)| job.to_owned());
            found.push((row.integer(0).unwrap_or(0), verdict, job));
        }
        Ok(ControlFlow::<()>::Continue(()))
    })?;
    found.sort_unstable_by_key(|(rowid, ..)| Reverse(*rowid));
    let mut runs = HashMap::new();
    let named = found.into_iter().map(|(rowid, (evidence, whole_words), job)| {
        let earlier = job.map_or(0, |job| *runs.entry(job).and_modify(|count| *count += 1).or_default());
        Named { rowid, evidence, whole_words, repeats: earlier >= RUNS_PER_JOB }
    });
    Ok(named.collect())
}

/// Forgives one slip in a word of four letters or more, and two from eight.
struct Typos<'a> {
    word: &'a str,
    letters: usize,
    allowed: usize,
    /// For each byte, 1 if the word has it in either case.
    bytes: [u8; 256],
    prefilter: frizbee::Matcher,
}

impl<'a> Typos<'a> {
    fn of(term: &'a Term) -> Option<Self> {
        let (word, letters) = (term.folded.as_str(), term.folded.chars().count());
        let allowed = (letters / 4).min(2);
        (allowed > 0 && letters <= 32 && term.is_plain() && word.chars().all(char::is_alphabetic)).then(
            || {
                let config = Config::default().max_typos(Some(allowed as u16)).casing(CaseMatching::Respect);
                let mut bytes = [0; 256];
                let cases = word.bytes().flat_map(|byte| [byte, byte.to_ascii_uppercase()]);
                cases.for_each(|byte| bytes[usize::from(byte)] = 1);
                Self { word, letters, allowed, bytes, prefilter: frizbee::Matcher::new(word, &config) }
            },
        )
    }

    /// The prefilter is quick, but also lets through letters that are strewn over a whole title.
    fn forgive(&mut self, title: &str) -> bool {
        self.prefilter.match_one(title, 0).is_some() && tokens(title).any(|word| self.nearly_begins(word))
    }

    /// Whether some stretch as long as the word has all but the allowed number of its bytes from the word.
    /// Each slip spoils one at most, and this rules out most Latin titles before they are even folded.
    fn may_be_in(&self, title: &[u8]) -> bool {
        let (mut recent, mut count, mut most) = (0_u64, 0, 0);
        for byte in title {
            recent = recent << 1 | u64::from(self.bytes[usize::from(*byte)]);
            count = count + (recent & 1) - (recent >> self.letters & 1);
            most = most.max(count);
        }
        most as usize + self.allowed >= self.letters || self.word.len() > self.letters
    }

    /// A short word with another first letter is another word.
    fn nearly_begins(&self, word: &str) -> bool {
        let ends = word.char_indices().map(|(at, c)| at + c.len_utf8());
        (self.letters >= 6 || word.chars().next() == self.word.chars().next())
            && (ends.skip(self.letters - self.allowed - 1).take(2 * self.allowed + 1))
                .filter(|end| *end == word.len() || word[..*end].chars().count() >= self.letters)
                .any(|end| strsim::osa_distance(self.word, &word[..end]) <= self.allowed)
    }
}

/// Whether each letter is one byte. The `·` of a cron run's title is no letter.
fn is_latin(title: &[u8]) -> bool {
    title.is_ascii() || title.iter().all(|byte| byte.is_ascii() || "·".as_bytes().contains(byte))
}

fn by_id(db: &ReadTransaction, matcher: &Matcher) -> Result<Vec<Named>> {
    let mut named = Vec::new();
    for alternative in matcher.alternatives() {
        let longest = alternative.wanted.iter().map(|term| &term.typed).max_by_key(|typed| typed.len());
        let Some(part) = longest.filter(|part| part.len() >= TRIGRAM) else { continue };
        let evidence = if part.len() < TELLING_PART_OF_ID { Evidence::Loose } else { Evidence::Name };
        // Most ids are a date, a time and hex digits, so an ordinary word need not be sought among those.
        let is_word = part.chars().all(char::is_alphabetic) && !part.chars().all(|c| c.is_ascii_hexdigit());
        let sql = if is_word {
            "SELECT rowid, id FROM sessions WHERE id < '202' AND id LIKE ?1
             UNION ALL SELECT rowid, id FROM sessions WHERE id >= '204' AND id LIKE ?1"
        } else {
            "SELECT rowid, id FROM sessions WHERE id LIKE ?1"
        };
        // A wildcard in `part` only lets more rows through to the matcher.
        db.all(sql, [format!("%{part}%")], |row| {
            let id = row.str(1).unwrap_or_default();
            if judge(matcher, &Folded::new(&id)).is_some() {
                let (rowid, whole_words) = (row.integer(0).unwrap_or(0), id == *part);
                let evidence = if whole_words { Evidence::Name } else { evidence };
                named.push(Named { rowid, evidence, whole_words, repeats: false });
            }
        })?;
    }
    Ok(named)
}

fn by_tag_or_note(db: &ReadTransaction, tags: &Tags, matcher: &Matcher) -> Result<Vec<Named>> {
    let mut named = Vec::new();
    for (id, own) in &tags.sessions {
        let text = own.tags.iter().chain(&own.note).map(String::as_str).collect::<Vec<_>>().join(" ");
        let by_pattern = matcher.pattern().map(|it| it.is_in(&text).then_some((Evidence::Name, true)));
        let Some((evidence, whole_words)) = by_pattern.unwrap_or_else(|| judge(matcher, &Folded::new(&text)))
        else {
            continue;
        };
        let row = db.first("SELECT rowid, started_at FROM sessions WHERE id = ?", [id], |row| {
            tags.find(id, row.time(1)).and(row.integer(0))
        })?;
        named.extend(row.flatten().map(|rowid| Named { rowid, evidence, whole_words, repeats: false }));
    }
    Ok(named)
}

fn by_recent_prompt(db: &ReadTransaction, matcher: &Matcher) -> Result<Vec<Named>> {
    let sql = format!(
        "SELECT rowid, (SELECT content FROM messages WHERE session_id = sessions.id AND role = 'user'
                        ORDER BY timestamp, id LIMIT 1)
         FROM sessions ORDER BY rowid DESC LIMIT {RECENT_PROMPTS}"
    );
    let named = db.all(&sql, [], |row| {
        let opening = Opening::from_prompt(row.text(1)?)?;
        let (evidence, whole_words) = judge(matcher, &Folded::new(&opening.text))?;
        let evidence = evidence.max(Evidence::Speech);
        Some(Named { rowid: row.integer(0)?, evidence, whole_words, repeats: false })
    })?;
    Ok(named.into_iter().flatten().collect())
}
