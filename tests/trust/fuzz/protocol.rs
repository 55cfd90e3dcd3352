//! The lines of `serve --stdio`, from either end.

use std::fs;
use std::io::Cursor;
use std::time::Duration;

use petasos::model::Filter;
use petasos::query::search::{Query, Sort};
use petasos::query::{Anchor, Extent};
use petasos::service::questions::{self, Question, Step};
use petasos::service::remote::Server;
use petasos::service::{Service, Sources, encode};
use petasos::{Cancel, Clock};

use super::{for_each_seed, mutate, pick};
use crate::hosts::{faulty_link, serve_directly};
use crate::support::Sandbox;

const TOKENS: &[&str] = &[
    "null",
    "[]",
    "{}",
    "-1",
    "1e999",
    "18446744073709551615",
    "true",
    "\"Ask\"",
    "\"Act\"",
    "\"id\":",
    "\n",
    "[[[[[[[[",
];

#[test]
fn no_request_makes_the_server_panic_or_write() {
    let sandbox = Sandbox::latest();
    let service = Service::new(sandbox.library_home(), Duration::ZERO, Clock::system());
    let query = Query::parse(
        "docker OR \"a b\" -x cost:>1 since:7d",
        Filter::default(),
        &Clock::system(),
        &sandbox.environment(),
    );
    let outline =
        questions::Outline { segments: vec!["20260601_091228_ee65f5".into()], extent: Extent::Whole };
    let samples = [
        questions::List { request: Default::default(), limit: Some(3) }.into_any(),
        questions::Search {
            id: 1,
            query,
            sort: Sort::Relevance,
            hits: Some(1),
            limit: Some(2),
            step: Step::One,
        }
        .into_any(),
        questions::OutlineWithMessages { outline, at: Anchor::Message(3), reach: 2 }.into_any(),
        questions::Jobs { only: None, runs: 3 }.into_any(),
    ];
    let (samples, source) = (
        samples.map(|it| format!("{{\"Ask\":{}}}", encode(&it).unwrap())),
        encode(&service.catalog().current().id).unwrap(),
    );
    let (server, numbers) = (
        Server { state: sandbox.path("state"), read_only: true, cancel: Cancel::default() },
        regex::Regex::new(r"\b(\d+|null)\b").unwrap(),
    );
    let serve = |input: Vec<u8>| {
        server.serve(Cursor::new(input), std::io::sink(), |_| {
            Ok((service.clone(), Sources(vec![service.catalog().current()])))
        })
    };
    sandbox.untouched(|| {
        for_each_seed(|random| {
            // Lines that parse, with values at their extremes.
            let mut input = "{\"Open\":{}}\n".to_owned();
            for id in 0..30 {
                let work = numbers.replace_all(&samples[id % samples.len()], |it: &regex::Captures| {
                    match random.u8(..12) {
                        0 => pick(random, &["0", "9223372036854775807", "18446744073709551615"]).to_owned(),
                        _ => it[0].to_owned(),
                    }
                });
                input += &format!("{{\"Request\":{{\"id\":{id},\"source\":{source},\"work\":{work}}}}}\n");
            }
            serve(input.clone().into()).unwrap();
            for line in input.lines().chain([r#"{"Input":{"id":1,"data":"AAAA"}}"#, r#"{"Cancel":{"id":1}}"#])
            {
                let _ =
                    serve([b"{\"Open\":{}}\n", &mutate(random, line.as_bytes(), TOKENS)[..], b"\n"].concat());
            }
        })
    });
}

#[test]
fn no_answer_makes_the_client_panic_or_reaches_the_terminal_raw() {
    let (mut near, far) = (Sandbox::latest(), Sandbox::new());
    far.copy_demo();
    serve_directly(&mut near, &far, &faulty_link(&far, "corrupt"));
    let lines = [
        "list --all-hosts",
        "search docker --all-hosts",
        "insights --all-hosts --by activity",
        "stats --all-hosts",
        "activity --all-hosts",
        "jobs --all-hosts",
        "--host server show Weir",
        "--host server tree Weir --json",
        "--host server space",
        "--host server doctor",
        "--host server export out --format md --session-id Weir --force",
        "--host server prune --dry-run --older-than 1",
        "keep --from server Weir",
    ];
    for_each_seed(|random| {
        for line in random.choose_multiple(lines, 4) {
            fs::write(far.path("link/number"), random.u32(..).to_string()).unwrap();
            let arguments: Vec<_> = line.split(' ').collect();
            let mut terminal =
                crate::support::Terminal::petasos(near.set("PAGER", "cat"), &arguments, (100, 30));
            let code = terminal.exit_code();
            assert!(
                code < 100 && !terminal.output().contains("\x1b]0;"),
                "{line}: {code}\n{}",
                terminal.screen()
            );
        }
    });
    assert!(!near.path("escaped").exists() && !near.path("work/owned").exists());
}
