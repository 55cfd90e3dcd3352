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
