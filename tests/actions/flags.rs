use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{CHAIN_ROOT, CHAIN_TIP, DOCKER};
use crate::support::{RELEASES, Sandbox, fixture, label, minor};

#[test]
fn pins_follow_compression_and_live_in_our_folder_until_hermes_has_them() {
    for release in RELEASES {
        let (sandbox, tip) = (Sandbox::release(release), label(release, "chain_tip"));
        if minor(release) >= 20 {
            sandbox.sql("UPDATE sessions SET pinned = 0");
        }
        let store = fs::read(sandbox.store()).unwrap();
        let is_ours = sandbox
            .run(&["pin", DOCKER, CHAIN_ROOT])
            .succeeds()
            .stderr
            .contains("own prune does not know them");
        assert_eq!(is_ours, minor(release) < 20);
        assert_eq!(fs::read(sandbox.store()).unwrap() == store, is_ours);
        if is_ours {
            assert_eq!(sandbox.home.join(".petasos").metadata().unwrap().permissions().mode() & 0o777, 0o700);
        }

        sandbox.sql(&format!(
            "UPDATE sessions SET end_reason = 'compression', ended_at = 1.9e9 WHERE id = '{DOCKER}'"
        ));
        sandbox.seed().chat("next", 2e9, &format!("parent_session_id = '{DOCKER}'"));
        assert_eq!(sandbox.ids(&["pinned"]), ["next", &tip]);
        assert_eq!(sandbox.json(&["unpin", "next"])[0]["pinned"], false);
        assert_eq!(sandbox.ids(&["pinned"]), [tip]);
    }
}

#[test]
fn pins_of_format_1_survive_hermes_gaining_the_column() {
    let sandbox = Sandbox::latest();
    fs::create_dir(sandbox.home.join(".petasos")).unwrap();
    fs::copy(fixture("pins-1.json"), sandbox.home.join(".petasos/pins.json")).unwrap();
    sandbox.sql("ALTER TABLE sessions ADD pinned INTEGER NOT NULL DEFAULT 0");
    assert_eq!(sandbox.ids(&["pinned"]), [CHAIN_TIP, DOCKER]);

    assert!(!sandbox.run(&["unpin", DOCKER]).succeeds().stderr.contains("prune"));
    assert_eq!(
        sandbox.value::<i64>("SELECT sum(pinned) FROM sessions"),
        4,
        "the other pin moved into the column"
    );
    sandbox.sql("UPDATE sessions SET pinned = 0");
    assert!(sandbox.ids(&["pinned"]).is_empty(), "so Hermes' own unpin works on it");
}

#[test]
fn pins_that_cannot_be_read_hide_nothing_and_are_not_overwritten() {
    let sandbox = Sandbox::latest();
    fs::create_dir(sandbox.home.join(".petasos")).unwrap();
    for (content, kind) in [("{\"version\": 1, \"sess", "damaged"), ("{\"version\": 2}", "unsupported")] {
        fs::write(sandbox.home.join(".petasos/pins.json"), content).unwrap();
        let listed = sandbox.run(&["list"]).succeeds();
        assert!(listed.stdout.lines().count() == 20 && listed.stderr.contains("cannot read the pins"));
        sandbox.untouched(|| sandbox.error(&["pin", DOCKER], 1, kind));
        sandbox.error(&["pinned"], 1, kind);
        sandbox.untouched(|| sandbox.error(&["prune", "--older-than", "1", "-y"], 1, kind));
    }
}

#[test]
fn archiving_covers_the_chain_or_says_which_hermes_can() {
    for release in RELEASES {
        let sandbox = Sandbox::release(release);
        if release < "0.16" {
            assert!(
                sandbox
                    .untouched(|| sandbox.error(&["archive", DOCKER], 1, "needs_migration"))
                    .contains("0.16")
            );
            sandbox.error(&["archive", DOCKER, "--dry-run"], 1, "needs_migration");
            continue;
        }
        let (tip, archived) =
            (label(release, "chain_tip"), || sandbox.value::<i64>("SELECT sum(archived) FROM sessions"));
        let before = archived();
        assert_eq!(sandbox.json(&["archive", &label(release, "chain_2")])[0]["archived"], true);
        assert_eq!(archived(), before + 4);
        assert!(sandbox.ids(&["list", "--archived"]).contains(&tip));
        sandbox.json(&["unarchive", &tip]);
        assert!(archived() == before && sandbox.ids(&["list"]).contains(&tip));
        assert!(minor(release) >= 20 || sandbox.ids(&["list", "--limit", "1"]) == [tip]);
    }
}

#[test]
fn one_unknown_name_changes_nothing() {
    let sandbox = Sandbox::latest();
    sandbox.untouched(|| sandbox.error(&["archive", DOCKER, "no such thing"], 1, "not_found"));
    sandbox.untouched(|| sandbox.error(&["pin", DOCKER, "no such thing"], 1, "not_found"));
    let empty = Sandbox::new();
    empty.untouched(|| empty.error(&["title", "x", "y"], 1, "not_found"));
}

#[test]
fn a_filter_asks_first_and_spares_open_and_pinned_conversations() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    (0..250).for_each(|n| _ = seed.chat(&format!("run-{n}"), 1.0, "source = 'cron', ended_at = 2"));
    seed.chat("open", 1.0, "source = 'cron'").chat("other", 1.0, "ended_at = 2");
    drop(seed);
    sandbox.json(&["pin", "run-7"]);
    sandbox.error(&["archive"], 2, "usage");
    sandbox.error(&["archive", "other", "--source", "cron"], 2, "usage");
    sandbox.untouched(|| sandbox.error(&["archive", "--source", "cron"], 2, "usage"));
    assert_eq!(sandbox.ids(&["archive", "--source", "cron", "-y"]).len(), 249);
    assert_eq!(sandbox.ids(&["list"]), ["run-7", "other", "open"]);
    assert_eq!(
        sandbox.ids(&["archive", "--source", "cron", "--include-open", "--include-pinned", "-y"]),
        ["run-7", "open"]
    );
    assert_eq!(sandbox.ids(&["unarchive", "--source", "cron", "-y"]).len(), 251);
}

#[test]
#[ignore = "needs the upstream store"]
fn upstream_flags_go_in_their_columns() {
    let sandbox = Sandbox::upstream();
    sandbox.json(&["unpin", CHAIN_TIP]);
    sandbox.json(&["pin", "Bot Chat"]);
    sandbox.json(&["archive", "20260710_130000"]);
    let sums = "SELECT sum(pinned) || ' ' || sum(hidden) || ' ' || sum(auto_archived) FROM sessions";
    assert_eq!(sandbox.value::<String>(sums), "2 1 0");
    assert!(!sandbox.home.join(".petasos/pins.json").exists());
}
