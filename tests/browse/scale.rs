//! Work must follow the page and not the store. These tests count the bytes read; none measures time.
#![cfg(target_os = "linux")]

use petasos::query::{self, Extent, ListRequest};

use crate::support::{HeldStore, Sandbox};

/// By this thread, which reads every row that is shown. A second one may help with the indexes.
fn bytes_read<T>(work: impl FnOnce() -> T) -> u64 {
    let so_far = || {
        let counters = std::fs::read_to_string("/proc/thread-self/io").unwrap();
        counters.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()
    };
    let before = so_far();
    work();
    so_far() - before
}

/// By the whole program, with all its threads. A shell's counters take in those of its children.
fn bytes_read_by(sandbox: &Sandbox, arguments: &str) -> u64 {
    let script = format!("\"$0\" {arguments} >/dev/null && cat /proc/$$/io");
    let output = sandbox.program("sh").args(["-c", &script, env!("CARGO_BIN_EXE_petasos")]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().split_whitespace().nth(1).unwrap().parse().unwrap()
}

fn without_search_indexes() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.sql("DROP TRIGGER messages_fts_insert; DROP TRIGGER messages_fts_trigram_insert");
    sandbox
}

#[test]
fn a_page_of_the_list_reads_indexes_and_its_own_rows_only() {
    let sandbox = without_search_indexes();
    let seed = sandbox.seed();
    for run in 0..1_500 {
        let id = if run % 30 == 0 {
            format!("chat-{run}")
        } else {
            format!("cron_job{}_20260101_{run:06}", run % 3)
        };
        seed.chat(&id, f64::from(run), "system_prompt = printf('%16000s', '')");
    }
    drop(seed);
    for fold_cron in [false, true] {
        let mut request = ListRequest::default();
        request.fold_cron = fold_cron;
        let read =
            bytes_read(|| sandbox.reader().visit(|visit| query::list(visit, &request, None, 20)).unwrap());
        assert!(
            read < sandbox.store().metadata().unwrap().len() / 20,
            "{read} bytes with folding {fold_cron}"
        );
    }
    assert!(bytes_read_by(&sandbox, "list") < sandbox.store().metadata().unwrap().len() / 20);
}

#[test]
fn the_first_screen_of_a_long_conversation_reads_little_of_it_even_when_it_was_compacted() {
    let sandbox = without_search_indexes();
    let seed = sandbox.seed();
    seed.session("long", 1.0, "");
    (0..6_000).for_each(|step| _ = seed.message("long", "user", &format!("{step:2000}"), 1.0));
    drop(seed);
    for change in [
        "",
        "DROP TRIGGER messages_fts_update; DROP TRIGGER messages_fts_trigram_update;
                        UPDATE messages SET active = 0, compacted = 1 WHERE id < 5900",
    ] {
        sandbox.sql(change);
        let read = bytes_read(|| {
            let outline = query::outline(&sandbox.reader(), &["long".into()], Extent::Start, None).unwrap();
            sandbox.reader().visit(|visit| query::messages(visit, &outline.entries()[..50])).unwrap()
        });
        assert!(read < sandbox.store().metadata().unwrap().len() / 10, "{read} bytes after {change:?}");
    }
}

#[test]
fn counting_and_searching_step_over_the_prompts() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    for run in 0..600 {
        seed.chat(
            &format!("chat-{run}"),
            f64::from(run),
            "system_prompt = printf('%40000s', ''), archived = 0",
        );
    }
    seed.message("chat-7", "user", "zanzibar", 7.0);
    drop(seed);
    let size = sandbox.store().metadata().unwrap().len();
    for (arguments, share) in [("stats", 8), ("list", 12), ("search zanzibar", 30), ("search nowhere", 30)] {
        let read = bytes_read_by(&sandbox, arguments);
        assert!(read < size / share, "{arguments} read {read} bytes of {size}");
    }
    let complete = || sandbox.reader().visit(|visit| query::starting_with(visit, "CHAT-59", 200)).unwrap();
    assert!(bytes_read(|| assert_eq!(complete().len(), 11)) < size / 20);
}

#[test]
fn subagents_are_ranked_without_a_look_at_their_prompts_or_their_parents() {
    let sandbox = Sandbox::empty();
    let (seed, prompt) = (sandbox.seed(), "system_prompt = printf('%100000s', '')");
    for run in 0..100 {
        let child = format!(
            "{prompt}, parent_session_id = 'chat-{run}', model_config = '{{\"_delegate_from\": \"chat-{run}\"}}'"
        );
        seed.chat(&format!("chat-{run}"), run.into(), prompt).chat(&format!("sub-{run}"), run.into(), &child);
        seed.message(&format!("sub-{run}"), "assistant", "zanzibar", run.into());
    }
    drop(seed);
    let read = bytes_read_by(&sandbox, "search zanzibar --limit 1");
    assert!(read < sandbox.store().metadata().unwrap().len() / 10, "{read} bytes");
}

#[test]
fn reading_grows_with_the_length_of_a_chain_and_not_with_its_square() {
    let reading = |segments: u32| {
        let sandbox = Sandbox::empty();
        let seed = sandbox.seed();
        for link in 0..segments {
            let parent = link.checked_sub(1).map_or("NULL".into(), |before| format!("'link-{before}'"));
            let cells = format!(
                "system_prompt = printf('%100000s', ''), end_reason = 'compression', parent_session_id = {parent}"
            );
            seed.chat(&format!("link-{link}"), link.into(), &cells);
        }
        drop(seed);
        ["list", "stats", "show link-0", "tree link-0", "search prompt", "insights --days 0", "export -"]
            .map(|arguments| (arguments, bytes_read_by(&sandbox, arguments)))
    };
    // The square would be 16. SQLite's cache saves more on the short chain, so it is not quite 4 either.
    for ((arguments, short), (_, long)) in reading(30).into_iter().zip(reading(120)) {
        assert!(long < short * 9, "{arguments} read {short} bytes, and then {long}");
    }
}

#[test]
fn a_large_wal_that_a_crash_left_is_read_once_and_again_when_it_has_changed() {
    let sandbox = Sandbox::latest();
    let (reader, wal) = (sandbox.reader(), sandbox.home.join("state.db-wal"));
    let page = |db: &petasos::store::ReadTransaction| query::list(db, &ListRequest::default(), None, 1);
    let newest = || reader.read(page).unwrap().rows.remove(0).conversation.id;
    let add = |id: &str, at: f64| {
        let mut hermes = HeldStore::open(&sandbox.store());
        hermes.sql(&format!(
            "PRAGMA wal_autocheckpoint = 0; INSERT INTO state_meta VALUES ('{id}', zeroblob(2e7));
             INSERT INTO sessions (id, source, started_at) VALUES ('{id}', 'cli', {at})"
        ));
        hermes
    };
    for (id, at) in [("first", 2e9), ("second", 2.1e9)] {
        drop(add(id, at));
        // The index of a WAL that was only just written is not remembered.
        let earlier = std::time::SystemTime::now() - std::time::Duration::from_secs(60);
        std::fs::File::open(&wal).unwrap().set_modified(earlier).unwrap();
        let size = std::fs::metadata(&wal).unwrap().len();
        let [first, later] = sandbox.untouched(|| [(); 2].map(|()| bytes_read(|| assert_eq!(newest(), id))));
        assert!((size..size * 2).contains(&first) && later < size / 10, "{size}: {first}, {later}");
    }
    // A Hermes that starts again is followed, and so is its folding of the WAL into the store.
    let mut hermes = add("third", 2.2e9);
    assert_eq!(newest(), "third");
    hermes.sql("PRAGMA wal_checkpoint(RESTART); INSERT INTO sessions (id, source, started_at) VALUES ('last', 'cli', 2.3e9)");
    drop(hermes);
    assert_eq!(newest(), "last");
    assert_eq!(sandbox.json(&["doctor", "--deep"])["findings"].to_string().find("\"error\""), None);
}
