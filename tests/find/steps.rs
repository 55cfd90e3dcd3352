//! Search as a screen uses it: in steps, with a window, while a line is being typed.

use petasos::model::Filter;
use petasos::query::search::{Gap, Partial, Query, Search, Sort, Vocabulary};
use petasos::{Cancel, Clock, ErrorKind};

use super::{T, items};
use crate::support::Sandbox;

fn search(sandbox: &Sandbox, line: &str) -> Search {
    let query = Query::parse(line, Filter::default(), &Clock::system(), &sandbox.environment());
    Search::new(query, Sort::Relevance, Some(3))
}

#[test]
fn a_common_word_stops_at_a_window_that_can_be_widened() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    seed.session("first", T, "end_reason = 'compression'").message("first", "user", "kiln one", T);
    for n in 0..400 {
        let id = format!("s{n}");
        seed.session(&id, T + f64::from(n), "");
        (0..4).for_each(|_| _ = seed.message(&id, "assistant", "kiln", T + f64::from(n)));
    }
    seed.session("next", T + 500.0, "parent_session_id = 'first'").message(
        "next",
        "user",
        "kiln one",
        T + 500.0,
    );
    drop(seed);

    let (mut search, reader) = (search(&sandbox, "kiln"), sandbox.reader());
    let first = search.advance(&reader, None).unwrap();
    assert!(matches!(first.partial, Some(Partial::Window { hits: 1_000, .. })), "{:?}", first.partial);
    let copied = first.rows.iter().find(|row| row.conversation.id == "next").unwrap();
    assert_eq!(copied.hits[0].message_id, 1, "the first copy lies outside the window");
    assert_eq!(search.advance(&reader, None).unwrap(), first);
    search.widen();
    assert!(search.advance(&reader, Some(5)).unwrap().total > first.total);
    assert_eq!(search.finish(&reader, Some(5), &mut drop).unwrap().total, 401);

    assert!(sandbox.run(&["search", "kiln"]).succeeds().stderr.contains("only the newest 1000"));
    let all = sandbox.run(&["search", "kiln", "--limit", "-1", "--json"]).succeeds();
    assert_eq!((items(&all.json()).len(), all.stderr.as_str()), (401, ""));
}

#[test]
fn the_scan_comes_behind_the_first_results_and_survives_a_cancel() {
    let sandbox = Sandbox::empty();
    sandbox.seed().session("s", T, "").message("s", "assistant", "灯塔", T).message(
        "s",
        "assistant",
        "去灯塔看海",
        T,
    );
    let (mut search, reader) = (search(&sandbox, "灯塔"), sandbox.reader());
    let mut results = search.advance(&reader, None).unwrap();
    assert_eq!(results.rows[0].hit_count, 1);

    let cancel = Cancel::default();
    cancel.cancel();
    assert_eq!(search.advance(&reader.with_cancel(cancel), None).unwrap_err().kind(), ErrorKind::Interrupted);

    let mut labels = Vec::new();
    while let Some(partial) = results.partial {
        assert!(partial.is_under_way());
        labels.push(partial);
        results = search.advance(&reader, None).unwrap();
    }
    assert!(matches!(labels.last(), Some(Partial::Scanning { gap: Gap::Word, .. })));
    let hit = &results.rows[0].hits[1];
    assert_eq!(&hit.snippet[hit.marks[0].clone()], "灯塔");
}

#[test]
fn short_words_match_titles_and_whole_words_and_say_so() {
    let sandbox = Sandbox::empty();
    (sandbox.seed().session("word", T, "").session("start", T, "").session("title", T, "title = 'Good'"))
        .message("word", "assistant", "written in Go", T)
        .message("start", "assistant", "gone to market", T);
    let results = search(&sandbox, "go").finish(&sandbox.reader(), None, &mut drop).unwrap();
    assert_eq!(results.rows.iter().map(|row| &row.conversation.id).collect::<Vec<_>>(), ["title", "word"]);
    assert_eq!(results.partial, Some(Partial::ShortWords));
    assert_eq!(sandbox.ids(&["search", "market go"]), ["start"]);
}

#[test]
fn filter_words_complete_and_are_harmless_half_typed() {
    let sandbox = Sandbox::latest();
    let known = sandbox.reader().visit(|visit| Vocabulary::default().with_store(visit)).unwrap();
    let offers = |line| known.complete(line).into_iter().map(|offer| offer.text).collect::<Vec<_>>();
    assert_eq!(offers("kiln so"), ["source:"]);
    assert_eq!(offers("source:te"), ["source:telegram"]);
    assert_eq!(offers("model:sonn"), ["model:claude-sonnet-4.6"]);
    assert_eq!(offers("is:"), ["is:pinned", "is:archived", "is:kept", "is:running", "is:failed"]);
    assert!(offers("is:pinned").is_empty() && offers("so ").is_empty());
    assert_eq!(known.complete("灯 ro")[0].replaces, 4..6);
    assert_eq!(known.settle("kiln source:te"), "kiln source:telegram");
    assert_eq!(known.settle("kiln source:t"), "kiln ");

    for line in ["source:", "is:pi", "role:u", "since:2026-0", "in:\""] {
        let query = Query::parse(line, Filter::default(), &Clock::system(), &sandbox.environment());
        assert!(
            query.matcher.is_empty() && query.filter == Filter::default() && query.role.is_none(),
            "{line}"
        );
    }
}
