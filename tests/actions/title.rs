use serde_json::Value;

use super::{CHAIN_ROOT, DOCKER};
use crate::support::{RELEASES, Sandbox, label};

#[test]
fn a_title_is_set_moved_within_its_chain_and_cleared_on_every_release() {
    for release in RELEASES {
        let (sandbox, tip) = (Sandbox::release(release), label(release, "chain_tip"));
        assert_eq!(sandbox.json(&["rename", DOCKER, "two", " words"])["title"], "two words");
        assert_eq!(sandbox.untouched(|| sandbox.run(&["title", DOCKER])).stdout, "two words\n");

        assert_eq!(sandbox.json(&["title", CHAIN_ROOT, "Billing refactor"])["id"], tip);
        assert_eq!(
            sandbox.column::<String>("SELECT id FROM sessions WHERE title = 'Billing refactor'"),
            [tip.as_str()]
        );
        assert_eq!(sandbox.json(&["title", &tip, "--clear"])["title"], Value::Null);
        let beside = sandbox.files().into_keys().filter(|path| !path.starts_with(".petasos")).count();
        assert_eq!(beside, 1, "a store that was one file is one file again");
    }
}

#[test]
fn a_clash_names_the_holder_and_why_it_is_not_listed() {
    let sandbox = Sandbox::latest();
    for (title, holder, why) in [
        ("Old kubernetes notes", "20260619_172040_a62f30", "archived"),
        ("Billing refactor", CHAIN_ROOT, "earlier segment"),
        ("Log parser", "20260701_190021_d3e21c", "rename that one"),
    ] {
        for dry_run in [&[][..], &["--dry-run"]] {
            let error = sandbox
                .untouched(|| sandbox.error(&[&["title", DOCKER, title], dry_run].concat(), 1, "conflict"));
            assert!(error.contains(holder) && error.contains(why), "{error}");
        }
    }
    assert_eq!(
        sandbox.json(&["title", DOCKER, "log parser"])["title"],
        "log parser",
        "case tells titles apart"
    );
}

#[test]
fn a_dry_run_of_any_action_touches_nothing() {
    let sandbox = Sandbox::latest();
    sandbox.script("hermes", "exit 0");
    let elsewhere = sandbox.path("tmp/disk");
    for command in [
        &["title", DOCKER, "new"][..],
        &["pin", DOCKER],
        &["archive", "--source", "cli"],
        &["unarchive", "20260619"],
        &["branch", DOCKER],
        &["resume", DOCKER],
        &["set-journal-mode", "delete"],
        &["relocate", elsewhere.to_str().unwrap()],
    ] {
        sandbox.untouched(|| sandbox.json(&[&["--dry-run"], command].concat()));
    }
    assert!(!elsewhere.exists());
}

#[test]
#[ignore = "needs the upstream store"]
fn upstream_titles_outrank_automatic_ones_and_the_bot_chat_keeps_its_own() {
    let sandbox = Sandbox::upstream();
    let source = || {
        sandbox
            .value::<Option<String>>("SELECT title_source FROM sessions WHERE id = '20260613_131334_5c72dc'")
    };
    sandbox.json(&["title", "20260613", "Mine"]);
    assert_eq!(source().as_deref(), Some("user"));
    sandbox.json(&["title", "Mine", "--clear"]);
    assert_eq!(source(), None);
    sandbox.error(&["title", "Bot Chat", "Other"], 1, "conflict");
}
