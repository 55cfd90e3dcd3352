//! A Hermes that deletes old conversations when it starts.

use std::fs;

use super::DOCKER;
use crate::support::{RealHermes, Sandbox, now};

fn let_it_prune(sandbox: &Sandbox) {
    let settings = fs::read_to_string(sandbox.home.join("config.yaml")).unwrap();
    sandbox.configure(&settings.replace("sessions: {auto_prune: false}", ""));
}

#[test]
#[ignore = "needs a real Hermes"]
fn a_pin_survives_the_chat_that_upgrades_and_prunes() {
    let mut sandbox = Sandbox::release("0.19.0");
    sandbox.json(&["pin", DOCKER]);
    let _model = RealHermes::install(&mut sandbox).serve_model(&sandbox);
    let_it_prune(&sandbox);
    sandbox.json(&["-z", "hello"]);
    assert!(sandbox.value::<i64>("SELECT count(*) FROM sessions") < 15, "Hermes has pruned");
    assert_eq!(sandbox.ids(&["pinned"]), [DOCKER]);
}

#[test]
#[ignore = "needs a real Hermes"]
fn what_has_expired_is_what_hermes_deletes() {
    let (hermes, sandbox) = RealHermes::with_its_store();
    let _model = hermes.serve_model(&sandbox);
    let_it_prune(&sandbox);
    let list = ["list", "--limit", "-1", "--include-archived"];
    let (rows, due) = (sandbox.json(&list), sandbox.json(&["status"])["retention"]["due"].as_u64().unwrap());
    hermes.run(&sandbox, &["chat", "-Q", "-q", "hello"]).succeeds();
    let left = sandbox.ids(&list);
    for row in rows.as_array().unwrap() {
        let has_expired = row["expires_at"].as_f64().is_some_and(|at| at <= now());
        assert_eq!(left.iter().any(|id| row["id"] == **id), !has_expired, "{row}");
    }
    assert!(due > 20 && sandbox.json(&["status"])["retention"]["due"] == 0);
}

#[test]
#[ignore = "needs a real Hermes"]
fn what_was_kept_reads_as_before_once_hermes_has_pruned_and_resumes_with_its_history() {
    let (hermes, sandbox) = RealHermes::with_its_store();
    let _model = hermes.serve_model(&sandbox);
    let_it_prune(&sandbox);
    let tip = hermes.id("chain_tip");
    sandbox.json(&["unpin", &tip]);
    sandbox.sql(&format!(
        "UPDATE sessions SET ended_at = started_at, end_reason = 'cli_close' WHERE id = '{tip}'"
    ));
    let old = ["--limit", "-1", "--started-before", "1d"];
    let answers = || {
        let listed = [&["list", "--include-archived"][..], &old].concat();
        let mut all = vec![
            sandbox.json(&listed),
            sandbox.json(&[&["search", "the", "--hits", "-1"][..], &old].concat()),
        ];
        all.extend(sandbox.ids(&listed).iter().map(|id| sandbox.json(&["show", id])["messages"].take()));
        // Hermes ends what was left open.
        for row in all[..2].iter_mut().flat_map(|rows| rows.as_array_mut().unwrap()) {
            row.as_object_mut().unwrap().retain(|name, _| !name.starts_with("end"));
        }
        crate::keep::without_whereabouts(all.into())
    };
    let before = answers();
    sandbox.json(&["keep"]);
    hermes.run(&sandbox, &["chat", "-Q", "-q", "hello"]).succeeds();
    assert!(sandbox.value::<i64>("SELECT count(*) FROM sessions") < 15, "Hermes has pruned");
    assert_eq!(answers(), before);

    let [resumed, restored] = ["chain_tip", "delegator"].map(|name| hermes.id(name));
    assert_eq!(sandbox.json(&["title", &resumed])["only_kept"], true);
    let earlier = sandbox.json(&["show", &resumed, "--raw"])["messages"].as_array().unwrap().last().unwrap()
        ["text"]
        .clone();
    sandbox.json(&["keep", "--restore", &restored]);
    sandbox.sql("DELETE FROM state_meta WHERE key = 'last_auto_prune'");
    sandbox.json(&["-z", "and now?", "--resume", &resumed]);
    assert_eq!(
        sandbox.value::<i64>("SELECT count(*) FROM state_meta WHERE key = 'last_auto_prune'"),
        1,
        "Hermes pruned again"
    );
    let sent = std::fs::read_to_string(sandbox.path("model.log")).unwrap();
    assert!(sent.contains(earlier.as_str().unwrap().lines().next().unwrap()), "{earlier}");
    assert!([resumed, restored].iter().all(|id| sandbox.json(&["title", id])["only_kept"] == false));
    hermes.assert_finds_it_sound(&sandbox);
}
