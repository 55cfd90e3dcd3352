//! The search syntax and its filter words.

use fastrand::Rng;
use petasos::Clock;
use petasos::model::Filter;
use petasos::query::search::{Query, Search, Sort, Vocabulary};

use super::{for_each_seed, pick, soup};
use crate::support::Sandbox;

const WORDS: &[&str] =
    &["docker", "build", "the", "a", "pg_config", "Сводка", "灯塔", "80%", "won't", "lib/x.rs", " ", " "];
const SYNTAX: &[&str] =
    &[" AND ", " OR ", " NOT ", " -", " \"", "\" ", "*", "NEAR(", ")", "^", "+", "content:", " ", " "];
const FILTERS: &[&str] = &[
    " source:",
    " model:",
    " in:",
    " role:",
    " since:",
    " before:",
    " is:",
    " title:",
    " branch:",
    " SOURCE:",
    "cli",
    "user",
    "pinned",
    "archived",
    "7d",
    "99999999999w",
    "2026-06-01",
    "/",
    "~",
    "..",
];

fn parse(sandbox: &Sandbox, line: &str) -> Query {
    Query::parse(line, Filter::default(), &Clock::system(), &sandbox.environment())
}

fn any_line(random: &mut Rng) -> String {
    let tokens = [WORDS, SYNTAX, if random.bool() { FILTERS } else { WORDS }].concat();
    let most = if random.u8(..20) == 0 { 150 } else { 10 };
    soup(random, &tokens, most)
}

/// The ids of the messages that are found. A fault of the index would mean that SQLite refused what we made of the line.
fn hits(sandbox: &Sandbox, line: &str) -> Vec<i64> {
    let mut search = Search::new(parse(sandbox, line), Sort::Relevance, None);
    let results =
        search.finish(&sandbox.reader(), None, &mut drop).unwrap_or_else(|error| panic!("{line:?}: {error}"));
    assert_eq!(search.index_fault(), None, "{line:?}");
    let hits = results.rows.iter().flat_map(|row| &row.hits);
    assert!(
        hits.clone().all(|hit| hit.marks.iter().all(|mark| hit.snippet.get(mark.clone()).is_some())),
        "{line:?}"
    );
    hits.map(|hit| hit.message_id).collect()
}

#[test]
fn every_line_is_a_search_and_a_filter_word_only_narrows_it() {
    let sandbox = Sandbox::latest();
    for_each_seed(|random| {
        for _ in 0..6 {
            hits(&sandbox, &any_line(random));
        }
        let line = format!("{} {} docker", pick(random, WORDS), pick(random, &["", "OR"]));
        let (all, word) =
            (hits(&sandbox, &line), pick(random, &["role:user", "source:cli", "since:2026-06-10"]));
        assert!(hits(&sandbox, &format!("{word} {line}")).iter().all(|id| all.contains(id)), "{word} {line}");
    });
}

#[test]
fn marks_and_completions_stay_inside_any_line() {
    let sandbox = Sandbox::latest();
    let vocabulary = sandbox.reader().visit(|visit| Vocabulary::default().with_store(visit)).unwrap();
    for_each_seed(|random| {
        for _ in 0..200 {
            let (line, text) = (any_line(random), any_line(random));
            let matcher = parse(&sandbox, &line).matcher;
            for text in [&text, &line] {
                let marks = matcher.ranges(text);
                assert!(marks.iter().all(|mark| text.get(mark.clone()).is_some()), "{line:?} in {text:?}");
                assert!(marks.windows(2).all(|pair| pair[0].end <= pair[1].start), "{line:?} in {text:?}");
                assert!(!matcher.accepts_text(text) || !marks.is_empty(), "{line:?} in {text:?}");
            }
            parse(&sandbox, &vocabulary.settle(&line));
            for completion in vocabulary.complete(&line) {
                assert_eq!(completion.replaces.end, line.len(), "{line:?}");
                assert!(line.is_char_boundary(completion.replaces.start), "{line:?}");
                assert!(parse(&sandbox, &completion.text).matcher.is_empty(), "{completion:?}");
            }
        }
    });
}

#[test]
fn any_text_in_quotes_finds_the_message_that_says_it() {
    for_each_seed(|random| {
        let sandbox = Sandbox::empty();
        let is_sayable = |c: char| c != '"' && c != '\\' && !c.is_control();
        let mut phrase = || format!("kiln{} glaze", soup(random, WORDS, 5)).replace(|c| !is_sayable(c), " ");
        let phrases: Vec<_> = (0..8).map(|_| phrase()).collect();
        let seed = sandbox.seed();
        seed.session("s", 1e9, "");
        phrases.iter().for_each(|phrase| _ = seed.message("s", "assistant", phrase, 1e9));
        drop(seed);
        for (id, phrase) in (1..).zip(&phrases) {
            assert!(hits(&sandbox, &format!("\"{phrase}\"")).contains(&id), "{phrase:?}");
        }
    });
}
