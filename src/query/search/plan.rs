//! Where to look for a query's messages, the quickest way first.

use super::{APOSTROPHES, Alternative, Gap, Index, Lookup, Matcher, TRIGRAM, Term};

/// More conditions than this narrow a lookup no further. The rest is left to the matcher.
const MOST_CONDITIONS: usize = 8;
/// Room for escaped line breaks and indentation between the words of a phrase, in characters.
const PHRASE_SLACK: usize = 16;

/// One way through the messages, from the newest to the oldest.
#[derive(Clone, Debug)]
pub(super) enum Pass {
    /// Messages that any of these lookups suggests.
    Indexed(Vec<Lookup>),
    /// Makes sure that the indexes hold every message, and gives way to a scan if not.
    Audit,
    Scan(Gap),
}

/// How far a search goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    AllText,
    Indexes,
    /// For a question, whose words are hardly ever all in one message.
    WholeWords,
}

impl Reach {
    /// Whether to read every message when an index does not answer.
    pub(super) fn scans_for(self, gap: Gap) -> bool {
        self == Self::AllText || self == Self::WholeWords && gap != Gap::Word
    }
}

pub(super) fn passes(matcher: &Matcher, reach: Reach) -> Vec<Pass> {
    match reach {
        _ if matcher.pattern().is_some() => vec![Pass::Scan(Gap::Pattern)],
        Reach::AllText => all_passes(matcher),
        Reach::Indexes => {
            all_passes(matcher).into_iter().filter(|it| matches!(it, Pass::Indexed(_))).collect()
        }
        Reach::WholeWords => vec![Pass::Indexed(whole_words(matcher).into_iter().collect())],
    }
}

/// Lookups by whole word and by trigram read only as far as they are asked. One by prefix first reads
/// every entry, so it comes after them: a word that is common has filled the window by then.
fn all_passes(matcher: &Matcher) -> Vec<Pass> {
    let quick = [whole_words(matcher), lookup(matcher, Index::Trigrams, by_trigrams)];
    let mut passes = vec![Pass::Indexed(quick.into_iter().flatten().collect())];
    let mut sought = matcher.alternatives().iter().filter(|alternative| !is_short(alternative)).peekable();
    if sought.peek().is_none() {
        passes.push(Pass::Audit);
        return passes;
    }
    passes.push(Pass::Indexed(lookup(matcher, Index::Words, by_prefixes).into_iter().collect()));
    if matcher.terms().any(|term| !term.typed.is_ascii()) || sought.any(|it| by_trigrams(it).is_none()) {
        passes.push(Pass::Scan(Gap::Word));
    } else {
        passes.push(Pass::Audit);
        // The indexes can miss a Latin word in a message stored as parts, whose text an older trigram index
        // leaves out, and where a letter with an accent is written as a JSON escape.
        passes.push(Pass::Indexed(vec![Lookup::Match(Index::Words, "^json".into()), Lookup::EscapedAccents]));
    }
    passes
}

/// The cheapest lookup, which suggests most of what is found.
fn whole_words(matcher: &Matcher) -> Option<Lookup> {
    lookup(matcher, Index::Words, by_whole_words)
}

fn lookup(matcher: &Matcher, index: Index, expression: fn(&Alternative) -> Option<String>) -> Option<Lookup> {
    let sides: Vec<_> = matcher.alternatives().iter().filter_map(expression).collect();
    (!sides.is_empty()).then(|| Lookup::Match(index, format!("({})", sides.join(") OR ("))))
}

/// Whether all its words have under three Latin letters. Those begin too many words to look them all up.
pub(super) fn is_short(alternative: &Alternative) -> bool {
    alternative.wanted.iter().all(Term::is_short)
}

fn by_whole_words(alternative: &Alternative) -> Option<String> {
    all_of(alternative.wanted.iter().flat_map(Term::index_phrases).map(|phrase| quote(&phrase)))
}

fn by_trigrams(alternative: &Alternative) -> Option<String> {
    let may_be_escaped = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '"' | '\\');
    all_of(alternative.wanted.iter().filter_map(|term| {
        let pieces = term.typed.split(may_be_escaped).filter(|piece| piece.chars().count() >= TRIGRAM);
        if term.typed.contains(APOSTROPHES) {
            return all_of(pieces.flat_map(with_any_apostrophe));
        }
        match &pieces.take(MOST_CONDITIONS).collect::<Vec<_>>()[..] {
            [] => None,
            [only] => Some(covering_trigrams(only)),
            several => Some(near(several.iter().copied(), term.typed.len() + PHRASE_SLACK)),
        }
    }))
}

/// As a phrase, a word takes a lookup for each letter. Every third trigram narrows it nearly as well.
fn covering_trigrams(word: &str) -> String {
    let letters: Vec<_> = word.chars().collect();
    let last = letters.len().saturating_sub(TRIGRAM);
    if last < 2 {
        return quote(word);
    }
    let starts = (0..last).step_by(TRIGRAM).chain([last]);
    near(starts.map(|start| String::from_iter(&letters[start..start + TRIGRAM])), last - 1)
}

/// With at most `between` places from the end of the first to the start of the last.
fn near(pieces: impl Iterator<Item = impl AsRef<str>>, between: usize) -> String {
    let quoted: Vec<_> = pieces.map(|piece| quote(piece.as_ref())).collect();
    format!("NEAR({}, {between})", quoted.join(" "))
}

/// A condition for each apostrophe with the text on both sides of it, in every way that it can be stored.
fn with_any_apostrophe(piece: &str) -> Vec<String> {
    let parts: Vec<_> = piece.split(APOSTROPHES).collect();
    if let [whole] = parts[..] {
        return vec![quote(whole)];
    }
    let pairs = parts.windows(2).filter(|pair| pair.join("'").chars().count() >= TRIGRAM);
    let spellings = |pair: &[&str]| ["'", "‘", "’", "\\u2018", "\\u2019"].map(|mark| quote(&pair.join(mark)));
    pairs.map(|pair| format!("({})", spellings(pair).join(" OR "))).collect()
}

/// The word index reads `\nkiln` as `nkiln`. One or two letters begin too many words to ask for.
fn by_prefixes(alternative: &Alternative) -> Option<String> {
    let phrases = alternative.wanted.iter().flat_map(Term::index_phrases);
    all_of(phrases.filter(|phrase| phrase.len() >= TRIGRAM).map(|phrase| {
        let star = if phrase.rsplit(' ').next().is_some_and(|last| last.len() >= TRIGRAM) { "*" } else { "" };
        let spellings = ["", "n", "t", "r"].map(|escape| quote(&format!("{escape}{phrase}")) + star);
        format!("({})", spellings.join(" OR "))
    }))
}

fn all_of(conditions: impl Iterator<Item = String>) -> Option<String> {
    conditions.take(MOST_CONDITIONS).reduce(|all, next| format!("{all} AND {next}"))
}

/// Inside quotes, FTS5 takes everything as text.
pub(super) fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}
