//! Every JSON field of a release is still there with its type, and every exit code is the same.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::Value;

use super::{CHAIN_TIP, DELEGATOR, DOCKER, recorded};
use crate::support::Sandbox;
use crate::turn::fake_hermes;
use crate::turn::model::Model;

/// They run in this order on one home.
const LINES: &str = "list; pin DOCKER; pinned; unpin DOCKER --dry-run; show DOCKER; show CHAIN; show CHAIN --raw
    show 20260613_131334_5c72dc; stats; status; search docker; tree DELEGATOR; insights --days 0; profiles
    resume DOCKER --dry-run; title DOCKER; title DOCKER New --dry-run; title DOCKER New; archive CHAIN
    unarchive --source cli -y; branch DOCKER --dry-run; branch DOCKER; launch --set a=b --dry-run; space
    delete DELEGATOR --dry-run; delete DELEGATOR -y; trash; undo --dry-run; undo; prune --older-than 1 --dry-run
    prune --source cron -y; trash empty --dry-run; trash empty -y; export all.jsonl --dry-run; export all.jsonl
    import all.jsonl --dry-run -p lab; import all.jsonl; move DELEGATOR --to lab --dry-run; move DELEGATOR --to lab -y
    export one.md --session-id DOCKER --delete-after-verified -y; optimize --dry-run; optimize; doctor
    repair --dry-run; repair; backup --dry-run; backup copy.db; restore copy.db --dry-run; restore copy.db -y
    set-journal-mode delete --dry-run; set-journal-mode delete; relocate stores --dry-run; relocate stores
    relocate --back; settings; -z hello --resume job --engine direct --dry-run; -z hello --resume job --engine direct
    show nothing; tree; delete CHAIN; move CHAIN --to nowhere";

/// Each place in `value` that holds something, with its type.
fn fields(place: &str, value: &Value, found: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => "",
        Value::Bool(_) => " boolean",
        Value::Number(_) => " number",
        Value::String(_) => " string",
        Value::Array(_) => " array",
        Value::Object(_) => " object",
    };
    found.extend([place.to_owned(), format!("{place}{kind}")]);
    value.as_array().into_iter().flatten().for_each(|item| fields(&format!("{place}[]"), item, found));
    for (name, member) in value.as_object().into_iter().flatten() {
        fields(&format!("{place}.{name}"), member, found);
    }
}

fn answers() -> BTreeMap<String, BTreeSet<String>> {
    let (sandbox, model) = (Sandbox::latest(), Model::start());
    fake_hermes::install(&sandbox);
    sandbox.configure(&format!("model: {{provider: custom, default: m, base_url: '{}'}}\n", model.url));
    fs::create_dir_all(sandbox.home.join("profiles/lab")).unwrap();
    let answer = |line: &str| {
        let named =
            line.replace("DOCKER", DOCKER).replace("CHAIN", CHAIN_TIP).replace("DELEGATOR", DELEGATOR);
        let outcome = sandbox.run(&named.split(' ').chain(["--json"]).collect::<Vec<_>>());
        let mut found = BTreeSet::from([format!("exit {}", outcome.code.unwrap())]);
        match outcome.code {
            Some(0) => fields("$", &outcome.json(), &mut found),
            _ => {
                fields("error", &outcome.error(), &mut found);
                found.insert(format!("kind {}", outcome.error()["kind"]));
            }
        }
        (line.to_owned(), found)
    };
    LINES.split([';', '\n']).map(str::trim).map(answer).collect()
}

#[test]
fn every_json_field_and_exit_code_of_a_release_is_still_given() {
    let now = answers();
    let record = |path: &_| {
        let has_type =
            |all: &BTreeSet<String>, it: &str| all.iter().any(|other| other.starts_with(&format!("{it} ")));
        let lines = now.iter().flat_map(|(line, all)| {
            all.iter().filter(move |it| !has_type(all, it)).map(move |it| format!("{line}\t{it}\n"))
        });
        fs::write(path, lines.collect::<String>()).unwrap();
    };
    for path in recorded("answers.tsv", record) {
        let promised = fs::read_to_string(path).unwrap();
        let mut missing: Vec<_> = promised.lines().map(|line| line.split_once('\t').unwrap()).collect();
        missing.retain(|(line, field)| !now[*line].contains(*field));
        assert_eq!(missing, []);
    }
}
