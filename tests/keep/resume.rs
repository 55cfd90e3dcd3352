//! Going on with a conversation that only the kept store has.

use std::fs;

use super::*;
use crate::support::{RELEASES, label, now};
use crate::turn::model::Model;

#[test]
fn it_comes_back_into_a_store_of_any_later_release_and_is_not_due() {
    for (from, to) in RELEASES
        .map(|release| (release, "0.22.2"))
        .into_iter()
        .chain([("0.13.0", "0.19.0"), ("0.19.0", "0.21.3")])
    {
        let (sandbox, upgraded) = (Sandbox::release(from), Sandbox::release(to));
        let ids = ["chain_root", "delegator", "branch", "branch_parent"].map(|name| label(from, name));
        let names @ [_, delegator, branch, _] = ids.each_ref().map(String::as_str);
        let (texts, tree) =
            (names.map(|id| sandbox.texts(id)), sandbox.json(&["tree", branch])["children"][0]["id"].clone());
        let prompt = |sandbox: &Sandbox| {
            sandbox.run(&["export", "-", "--session-id", delegator]).json()["system_prompt"].clone()
        };
        let prompt_before = prompt(&sandbox);
        sandbox.keep(&[]);
        upgraded.let_hermes_delete("1");
        fs::copy(upgraded.store(), sandbox.store()).unwrap();
        for name in names {
            assert_eq!(
                sandbox.untouched(|| sandbox.json(&["keep", "--restore", name, "--dry-run"]))[0]["only_kept"],
                true
            );
            let row = &sandbox.json(&["keep", "--restore", name])[0];
            assert!(
                row["only_kept"] == false && row["expires_at"].as_f64().is_none_or(|at| at > now() + 1e6),
                "{from}: {row}"
            );
        }
        fs::remove_dir_all(sandbox.home.join(".petasos/kept")).unwrap();
        assert_eq!(
            (names.map(|id| sandbox.texts(id)), prompt(&sandbox)),
            (texts, prompt_before),
            "{from} into {to}"
        );
        assert_eq!(sandbox.json(&["tree", branch])["children"][0]["id"], tree);
        assert!(sandbox.stores(&label(from, "subagent")) && sandbox.ids(&["trash"]).is_empty());
        assert_eq!(sandbox.json(&["status"])["retention"]["due"], 0);
        assert!(
            sandbox.json(&["doctor"])["findings"]
                .as_array()
                .unwrap()
                .iter()
                .all(|it| it["severity"] != "error")
        );
    }
}

#[test]
fn a_turn_a_resume_and_a_branch_bring_it_back_first() {
    let (sandbox, model) = (with_a_chat(), Model::start());
    sandbox.configure(&format!("model: {{provider: custom, default: m, base_url: '{}'}}\n", model.url));
    sandbox.script("hermes", "exit 0");
    sandbox.keep(&[]);
    let turn = ["--engine", "direct", "-z", "five"];
    for command in [
        &[&turn[..], &["-r", "chat"]].concat()[..],
        &[&turn[..], &["-c"]].concat(),
        &["resume", "Kiln"],
        &["branch", "Kiln"],
    ] {
        sandbox.let_hermes_delete("1");
        sandbox.untouched(|| sandbox.run(&[command, &["--dry-run"]].concat()).succeeds());
        sandbox.run(command).succeeds();
        assert!(sandbox.stores("chat"), "{command:?}");
    }
    for request in model.requests() {
        let said: Vec<_> =
            request.body["messages"].as_array().unwrap().iter().map(|it| it["content"].clone()).collect();
        assert_eq!(said[said.len() - 5..], ["one", "two", "three", "four", "five"]);
    }
    assert_eq!(model.requests().len(), 2);

    sandbox.let_hermes_delete("1");
    sandbox.untouched(|| sandbox.error(&["branch", "chat", "--at", "1"], 1, "not_found"));
    fs::write(sandbox.kept_path(), [7; 4096]).unwrap();
    assert!(sandbox.error(&[&turn[..], &["-r", "chat"]].concat(), 1, "damaged").contains("kept.db"));
    assert!(!sandbox.stores("chat"), "no empty session takes its name");
}

#[test]
fn a_restore_says_when_it_reopens_what_hermes_would_delete_again() {
    for prunes in [true, false] {
        let sandbox = Sandbox::current();
        sandbox.configure(&format!("sessions: {{auto_prune: {prunes}}}"));
        sandbox.seed().chat("old", 1e9, ENDED);
        sandbox.keep(&["old"]);
        sandbox.let_hermes_delete("id = 'old'");
        let said = sandbox.run(&["keep", "--restore", "old"]).succeeds();
        assert_eq!(said.stderr.contains("Reopened 1,"), prunes, "{said:?}");
    }
}
