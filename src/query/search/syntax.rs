//! From a typed line to words and operators. Every line means something.

use super::{Alternative, Ending, Matcher, Term};

/// What stands between spaces, where a pair of quotes holds spaces in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word<'a> {
    pub(super) start: usize,
    pub(super) text: &'a str,
}

pub(super) fn split(line: &str) -> Vec<Word<'_>> {
    let is_space = |c: char| c.is_whitespace() || c.is_control();
    let mut words = Vec::new();
    let mut rest = line.trim_start_matches(is_space);
    while !rest.is_empty() {
        let plain = rest.find(is_space).unwrap_or(rest.len());
        let opens = |at: &usize| matches!(&rest[..*at], "" | "-") || rest[..*at].ends_with(':');
        let closed = (rest[..plain].find('"').filter(opens))
            .and_then(|open| Some(open + 1 + rest[open + 1..].find('"')? + 1))
            .unwrap_or(0);
        let length = closed + rest[closed..].find(is_space).unwrap_or(rest.len() - closed);
        words.push(Word { start: line.len() - rest.len(), text: &rest[..length] });
        rest = rest[length..].trim_start_matches(is_space);
    }
    words
}

pub(super) fn unquote(text: &str) -> Option<&str> {
    text.strip_prefix('"')?.strip_suffix('"')
}

pub(super) fn is_operator(word: &str) -> bool {
    matches!(word, "AND" | "OR" | "NOT")
}

/// Operators bind as they do for Hermes: a space, then `NOT`, then `AND`, then `OR`.
pub(super) fn parse(words: &[&str]) -> Matcher {
    let mut alternatives = vec![Alternative::default()];
    let (mut excluded, mut after_not) = (Vec::new(), false);
    for &word in words {
        let Some(current) = alternatives.last_mut() else { break };
        if is_operator(word) {
            after_not = word == "NOT" && !current.wanted.is_empty();
            if after_not {
                current.unwanted.push(Vec::new());
            } else if word == "OR" {
                alternatives.push(Alternative::default());
            }
        } else if let Some(rest) = word.strip_prefix('-').filter(|it| !it.is_empty() && !it.starts_with('-'))
        {
            excluded.extend(term(rest, Ending::Open));
        } else if let Some(group) = current.unwanted.last_mut().filter(|_| after_not) {
            group.extend(term(word, Ending::Whole));
        } else {
            current.wanted.extend(term(word, Ending::Open));
        }
    }
    alternatives.retain(|alternative| !alternative.wanted.is_empty());
    for alternative in &mut alternatives {
        alternative.unwanted.retain(|group| !group.is_empty());
        alternative.unwanted.extend(excluded.iter().map(|term| vec![term.clone()]));
    }
    if alternatives.is_empty() {
        // With nothing to apply to, `-rf` and `OR` are text.
        let wanted: Vec<_> = words.iter().filter_map(|word| Term::new(word, false, Ending::Open)).collect();
        alternatives.extend((!wanted.is_empty()).then(|| Alternative { wanted, unwanted: Vec::new() }));
    }
    Matcher::new(words, alternatives)
}

fn term(word: &str, ending: Ending) -> Option<Term> {
    let stem = word.trim_end_matches('*');
    let starred = stem.len() < word.len();
    if let Some(phrase) = unquote(stem) {
        return Term::new(phrase, true, if starred { Ending::Open } else { Ending::Whole });
    }
    let (word, ending) =
        if starred && stem.ends_with(char::is_alphanumeric) { (stem, Ending::Open) } else { (word, ending) };
    // A phrase that is still being typed has only its first quote, and Hermes ignores a star in front.
    let begun = word.strip_prefix(['"', '*']).filter(|rest| rest.starts_with(char::is_alphanumeric));
    Term::new(begun.filter(|rest| !rest.contains('"')).unwrap_or(word), false, ending)
}

#[cfg(test)]
mod tests {
    use super::super::fold::Folded;
    use super::*;

    fn matcher(line: &str) -> Matcher {
        parse(&split(line).iter().map(|word| word.text).collect::<Vec<_>>())
    }

    #[test]
    fn operators_and_punctuation_mean_what_the_manual_says() {
        for (line, text, expected) in [
            ("kiln glaze", "Glazed in the kilns", true),
            ("iln", "kiln", false),
            ("kiln", "用kiln烧", true),
            ("kiln", r"hot\nkiln", true),
            ("\"hot kiln\"", "hot\n kiln.", true),
            ("\"hot kiln\"", "hot kilns", false),
            ("\"hot kil\"*", "hot kilns", true),
            ("\"hot kil", "kiln, hot", true),
            ("kiln -glaze", "kiln glazed", false),
            ("kiln NOT glaze", "kiln glazed", true),
            ("kiln NOT glaze*", "kiln glazed", false),
            ("kiln NOT hot glaze", "kiln hot", true),
            ("kiln NOT hot AND glaze", "kiln", false),
            ("hot kiln OR clay", "clay", true),
            ("kiln OR clay -wet", "wet kiln", false),
            ("OR kiln AND", "kiln", true),
            ("-rf", "rm -rf", true),
            ("git --force", "git push", false),
            ("OR", "either or", true),
            ("\"", "say \"", true),
            ("b/glaze.r", "lib/glaze.rs", true),
            ("80%", "80 degrees", false),
            ("*.rs", "ls *.rs", true),
        ] {
            let seen = [Folded::new(text)];
            assert_eq!(
                matcher(line).accepts(&seen, |term| term.is_in(&seen[0])),
                expected,
                "{line} in {text}"
            );
        }
    }

    #[test]
    fn a_text_is_accepted_only_if_it_meets_the_whole_query() {
        let query = matcher("red clay OR oven-timer -wet");
        for text in ["Clay, red", "the oven timer"] {
            assert!(query.accepts_text(text), "{text}");
        }
        for text in ["red", "wet red clay", ""] {
            assert!(!query.accepts_text(text), "{text}");
        }
        assert!(!matcher("").accepts_text("red"));
    }

    #[test]
    fn ranges_are_bytes_of_the_original_and_never_overlap() {
        let text = "Crème café, CAFÉ-crème, oven timer";
        let marked = |line| matcher(line).ranges(text).into_iter().map(|at| &text[at]).collect::<Vec<_>>();
        assert_eq!(marked("cafe caf -creme"), ["café", "CAFÉ"]);
        assert_eq!(marked("oven-timer"), ["oven timer"]);
    }
}
