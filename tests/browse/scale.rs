//! Work must follow the page and not the store. These tests count the bytes read; none measures time.
#![cfg(target_os = "linux")]

use petasos::query::{self, Extent, ListRequest};

use crate::support::Sandbox;

fn bytes_read<T>(work: impl FnOnce() -> T) -> u64 {
    let so_far = || {
        let counters = std::fs::read_to_string("/proc/thread-self/io").unwrap();
        counters.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()
    };
    let before = so_far();
    work();
    so_far() - before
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
