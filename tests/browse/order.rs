//! Order, lineage, filters and naming.

use petasos::query::{self, ListRequest};
use serde_json::json;

use crate::support::{HeldStore, Sandbox, now};

const COMPRESSED: &str = "ended_at = 20, end_reason = 'compression'";

#[test]
fn an_old_session_in_use_comes_first_and_filters_come_before_the_limit() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    seed.chat("week-old", now() - 604_800.0, "source = 'telegram'").message(
        "week-old",
        "user",
        "again",
        now() - 60.0,
    );
    seed.chat("ancient", 1e9, "source = 'discord'");
    (0..30).for_each(|n| _ = seed.chat(&format!("idle-{n}"), now() - 86_400.0 - f64::from(n), ""));
    drop(seed);
    assert_eq!(sandbox.ids(&["list", "--limit", "2"]), ["week-old", "idle-0"]);
    assert_eq!(sandbox.ids(&["sessions", "list", "--limit", "1", "--source", "discord"]), ["ancient"]);
    assert_eq!(sandbox.ids(&["list", "--newer-than", "1h"]), ["week-old"]);
    assert_eq!((sandbox.ids(&[]).len(), sandbox.ids(&["list", "--limit", "0"]).len()), (20, 0));
}

#[test]
fn only_the_real_continuation_is_followed_however_long_the_chain() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    seed.chat("link-0", 10.0, COMPRESSED);
    seed.chat(
        "delegate",
        900.0,
        r#"parent_session_id = 'link-0', model_config = '{"_delegate_from": "link-0"}'"#,
    );
    seed.chat("reset", 901.0, r#"parent_session_id = 'link-0', model_config = '{"_reset_from": "link-0"}'"#);
    for link in 1..=150 {
        let end = if link < 150 { COMPRESSED } else { "end_reason = 'cli_close', ended_at = 500" };
        seed.chat(
            &format!("link-{link}"),
            20.0 + f64::from(link),
            &format!("parent_session_id = 'link-{}', {end}", link - 1),
        );
    }
    drop(seed);
    sandbox.script("hermes", "exit 0");
    assert_eq!(sandbox.ids(&["list"]), ["reset", "link-150"]);
    assert_eq!(sandbox.json(&["resume", "link-0", "--dry-run"])["id"], "link-150");
    assert_eq!(sandbox.json(&["show", "link-77"])["messages"].as_array().unwrap().len(), 151);
}

#[test]
fn odd_lineage_hides_nothing() {
    let sandbox = Sandbox::empty();
    (sandbox.seed().chat("parent", 1.0, "ended_at = 50, end_reason = 'cli_close'"))
        .chat("branch", 2.0, r#"parent_session_id = 'parent', model_config = '{"_branched_from": "parent"}'"#)
        .chat("unmarked", 3.0, "parent_session_id = 'parent'")
        .chat("orphan", 4.0, "parent_session_id = 'gone'")
        .chat("loop-a", 5.0, &format!("parent_session_id = 'loop-b', {COMPRESSED}"))
        .chat("loop-b", 6.0, &format!("parent_session_id = 'loop-a', {COMPRESSED}"))
        .chat("put-away", 7.0, &format!("archived = 1, {COMPRESSED}"))
        .chat("went-on", 30.0, "parent_session_id = 'put-away'");
    assert_eq!(sandbox.ids(&["list"]), ["went-on", "loop-b", "orphan", "branch", "parent"]);
    assert_eq!(sandbox.json(&["stats"])["conversations"], 5);
    assert_eq!(sandbox.json(&["show", "unmarked"])["session"]["kind"], "subagent");
}

#[test]
fn a_clock_that_stepped_back_does_not_reorder_messages() {
    let sandbox = Sandbox::empty();
    sandbox
        .seed()
        .session("s", 1.0, "")
        .message("s", "user", "1", 10.0)
        .message("s", "assistant", "2", 30.0)
        .message("s", "user", "3", 20.0);
    let branch = sandbox.json(&["branch", "s"]);
    for id in ["s", branch["id"].as_str().unwrap()] {
        let shown = sandbox.json(&["show", id]);
        let order: Vec<_> = (0..3)
            .map(|at| json!([shown["messages"][at]["text"], shown["messages"][at]["timestamp"]]))
            .collect();
        assert_eq!(json!(order), json!([["1", 10.0], ["2", 30.0], ["3", 20.0]]));
    }
}

#[test]
fn pages_join_up_to_the_whole_list_even_with_ties_and_folded_jobs() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    for n in 0..40 {
        seed.chat(&format!("chat-{n}"), f64::from(n / 4), "").chat(
            &format!("cron_job{}_20260101_{n:06}", n % 3),
            f64::from(n) / 5.0,
            "",
        );
    }
    drop(seed);
    for (fold_cron, rows) in [(false, 80), (true, 43)] {
        let mut request = ListRequest::default();
        request.fold_cron = fold_cron;
        let page = |after: Option<&query::Cursor>, limit| {
            sandbox.reader().visit(|it| query::list(it, &request, after, limit)).unwrap()
        };
        let (mut joined, mut last) = (Vec::new(), page(None, 3));
        while let Some(after) = last.next.take() {
            joined.append(&mut last.rows);
            last = page(Some(&after), 3);
        }
        joined.append(&mut last.rows);
        assert_eq!((joined.len(), joined), (rows, page(None, 100).rows));
    }
}

#[test]
fn each_filter_selects_by_its_own_column() {
    let sandbox = Sandbox::empty();
    let work = sandbox.path("work");
    let cells = format!(
        "source = 'slack', end_reason = 'idle', user_id = 'u1', chat_id = '-42', chat_type = 'dm', billing_provider = 'Nous',
         title = 'Öfen 100%', model = 'lab/Kiln-7', git_branch = 'Fix/door', cwd = '{}/deep', tool_call_count = 5,
         input_tokens = 70, output_tokens = 30, estimated_cost_usd = 9, actual_cost_usd = 2",
        work.display()
    );
    let other = format!("cwd = '{}shop', title = 'Öfen 1000'", work.display());
    sandbox
        .seed()
        .chat("it", 1.8e9, &cells)
        .message("it", "user", "more", 1.8e9)
        .chat("other", 1.7e9, &other);
    for flags in [
        "--source slack",
        "--end-reason idle",
        "--user u1",
        "--chat-id -42",
        "--chat-type dm",
        "--provider nous",
        "--title 100%",
        "--model kiln",
        "--branch fix/",
        "--cwd .",
        "--cwd deep/../deep/",
        "--here",
        "--workspace DEEP",
        "--min-messages 2",
        "--min-tool-calls 5",
        "--min-tokens 100",
        "--min-cost 2 --max-cost 2",
        "--after 2027-01-15T08:00:00Z",
    ] {
        assert_eq!(sandbox.ids(&[vec!["list"], flags.split(' ').collect()].concat()), ["it"], "{flags}");
    }
    for flags in [
        "--max-messages 1",
        "--max-tool-calls 4",
        "--max-tokens 99",
        "--max-cost 0",
        "--before 2027-01-15T08:00:00Z",
    ] {
        assert_eq!(sandbox.ids(&[vec!["list"], flags.split(' ').collect()].concat()), ["other"], "{flags}");
    }
    assert_eq!(sandbox.ids(&["list", "--title", "öFEN"]).len(), 2);
    for flags in [
        "--title ",
        "--workspace ",
        "--older-than 2x",
        "--newer-than 1d --older-than 2d",
        "--min-cost NaN",
        "--limit -2",
        "--min-tokens 2 --max-tokens 1",
    ] {
        sandbox.error(&[vec!["list"], flags.split(' ').collect()].concat(), 2, "usage");
    }
}

#[test]
fn a_name_is_an_id_then_a_title_then_a_prefix_and_a_near_miss_lists_candidates() {
    let sandbox = Sandbox::empty();
    (sandbox.seed().chat("job_7", 1.0, "title = 'job_70'").chat("job_70", 2.0, "title = 'job'")).chat(
        "a%b/c",
        3.0,
        "title = 'Glaze tests at cone six'",
    );
    let named = |name| sandbox.json(&["show", name])["session"]["id"].clone();
    assert_eq!([named("job_70"), named("job"), named("A%")], ["job_70", "job_70", "a%b/c"]);
    let ambiguous = sandbox.error(&["show", "job_"], 1, "ambiguous");
    assert!(ambiguous.contains("job_7 (job_70)") && ambiguous.contains("job_70 (job)"), "{ambiguous}");
    for near in ["Glaze tests at…", "glaze tests at cone six", "Glaze tests at cone sux"] {
        assert!(sandbox.error(&["show", near], 1, "not_found").contains("did you mean a%b/c"), "{near}");
    }
    sandbox.error(&["show", "j_b"], 1, "not_found");
    sandbox.error(&["show", ""], 2, "usage");
}

#[test]
fn a_store_that_two_threads_order_loses_no_session_whatever_its_id() {
    let sandbox = Sandbox::empty();
    sandbox.sql("DROP TRIGGER messages_fts_insert; DROP TRIGGER messages_fts_trigram_insert");
    let (seed, mut random) = (sandbox.seed(), fastrand::Rng::with_seed(8));
    let mut times: Vec<_> = (1..=3_000).map(f64::from).collect();
    random.shuffle(&mut times);
    for (number, at) in times.iter().enumerate() {
        let id = format!("{}{number}", random.alphanumeric());
        match number % 3 {
            0 => seed.session(&id, *at, ""),
            1 => seed.session(&id, 0.5, "").message(&id, "user", "later", *at),
            _ => seed.session(&id, *at, "").message(&id, "user", "copied", 0.5),
        };
    }
    drop(seed);
    sandbox.sql(
        "UPDATE sessions SET id = CAST(x'ff' || id AS TEXT) WHERE rowid % 6 = 1;
         UPDATE sessions SET id = CAST(id AS BLOB) WHERE rowid = 4;
         UPDATE sessions SET id = NULL WHERE rowid = 10",
    );
    let rows = sandbox.json(&["list", "--limit=-1"]);
    let listed: Vec<_> =
        rows.as_array().unwrap().iter().map(|row| row["last_active"].as_f64().unwrap()).collect();
    assert_eq!(listed, (1..=3_000).rev().map(f64::from).collect::<Vec<_>>());
    assert_eq!(sandbox.json(&["list", "--limit=7"]).as_array().unwrap()[..], rows.as_array().unwrap()[..7]);
}

#[test]
fn stats_counts_what_the_lists_show_in_any_family() {
    let mut random = fastrand::Rng::with_seed(9);
    // Two threads share the last store.
    for sessions in [60; 10].into_iter().chain([900]) {
        let sandbox = Sandbox::empty();
        let seed = sandbox.seed();
        for number in 0..sessions {
            let parent =
                if random.bool() { format!("'s{}'", random.u32(..sessions + 6)) } else { "NULL".into() };
            let mut any = |choices: &[&'static str]| choices[random.usize(..choices.len())];
            let cells = format!(
                "parent_session_id = {parent}, end_reason = {}, source = '{}', archived = {}, model_config = '{{\"{}\": 1}}'",
                any(&["'compression'", "'compression'", "'branched'", "'idle'", "NULL"]),
                any(&["cli", "cli", "cron", "tool", "subagent"]),
                any(&["0", "0", "1"]),
                any(&["none", "none", "none", "_branched_from", "_delegate_from", "_reset_from"]),
            );
            seed.chat(&format!("s{number}"), f64::from(number + 1), &cells);
        }
        drop(seed);
        let stats = sandbox.json(&["stats"]);
        assert_eq!(stats["conversations"], sandbox.ids(&["list", "--limit=-1"]).len());
        assert_eq!(stats["archived"], sandbox.ids(&["list", "--limit=-1", "--archived"]).len());
    }
}

#[test]
fn a_commit_during_a_visit_does_not_reach_its_second_thread() {
    let sandbox = Sandbox::empty();
    sandbox.sql("DROP TRIGGER messages_fts_insert; DROP TRIGGER messages_fts_trigram_insert");
    let seed = sandbox.seed();
    (1..=4_000).for_each(|number| _ = seed.chat(&format!("s{number:04}"), f64::from(number), ""));
    drop(seed);
    let mut hermes = HeldStore::open(&sandbox.store());
    let look = |visit: &petasos::store::Visit| {
        Ok((query::list(visit, &ListRequest::default(), None, 20)?, query::stats(visit)?))
    };
    let before = sandbox.reader().visit(look).unwrap();
    let during = sandbox.reader().visit(|visit| {
        hermes.sql(
            "INSERT INTO messages (session_id, role, timestamp) SELECT id, 'user', 9000 FROM sessions WHERE rowid % 9 = 0; \
             UPDATE sessions SET archived = 1 WHERE rowid % 7 = 0",
        );
        look(visit)
    });
    assert_eq!(during.unwrap(), before);
    assert_ne!(sandbox.reader().visit(look).unwrap(), before);
}

#[test]
fn row_ids_out_of_order_leave_the_counts_right() {
    for wrong_id in [33, 100] {
        let sandbox = Sandbox::empty();
        sandbox.seed().chat("first", 1.0, "").chat("second", 2.0, "").chat("third", 3.0, "");
        let root: u32 = sandbox.value("SELECT rootpage FROM sqlite_master WHERE name = 'sessions'");
        let (mut file, page) = (std::fs::read(sandbox.store()).unwrap(), (root as usize - 1) * 4096);
        // The first cell starts with its length and its row id, of one byte each.
        let cell = page + usize::from(u16::from_be_bytes([file[page + 8], file[page + 9]]));
        assert_eq!(std::mem::replace(&mut file[cell + 1], wrong_id), 1);
        std::fs::write(sandbox.store(), file).unwrap();
        assert_eq!(sandbox.json(&["stats"])["sessions"], 3);
    }
}
