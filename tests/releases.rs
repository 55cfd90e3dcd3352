//! petasos against the answers that each Hermes release gave about its own store.

use serde_json::Value;

use crate::support::{RELEASES, Sandbox, expected, label, minor};

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect()
}

#[test]
fn rows_equal_those_that_hermes_lists() {
    for release in RELEASES {
        let (sandbox, expected) = (Sandbox::release(release), expected(release));
        let rows = sandbox.untouched(|| sandbox.json(&["list", "--limit", "-1", "--sort", "started"]));
        let (rows, theirs) = (rows.as_array().unwrap(), expected["list"].as_array().unwrap());
        assert_eq!(rows.len(), theirs.len(), "{release}");
        for (ours, theirs) in rows.iter().zip(theirs) {
            for field in [
                "id",
                "title",
                "preview",
                "source",
                "message_count",
                "started_at",
                "last_active",
                "end_reason",
            ] {
                // Only 0.20 takes a preview from a row that it hides. Hermes has none for a prompt with an image.
                if !(field == "preview" && theirs[field] == ""
                    || minor(release) == 20
                        && field == "preview"
                        && theirs["id"] == label(release, "display_kinds"))
                {
                    assert_eq!(ours[field], theirs[field], "{release}: {field} of {}", theirs["id"]);
                }
            }
            let root =
                if theirs["lineage_root_id"].is_null() { &theirs["id"] } else { &theirs["lineage_root_id"] };
            assert_eq!(&ours["root_id"], root, "{release}");
        }
    }
}

#[test]
fn orders_and_selections_equal_hermes() {
    for release in RELEASES {
        let (sandbox, expected) = (Sandbox::release(release), &expected(release)["list_ids"]);
        let list = |flags: &[&str]| sandbox.ids(&[&["list", "--limit", "-1"], flags].concat());
        assert_eq!(list(&[]), strings(&expected["by_last_active"]), "{release}");
        for (flag, key) in [("--include-archived", "with_archived"), ("--archived", "archived_only")] {
            if !expected[key].is_null() {
                let mut ours = list(&["--sort", "started", flag]);
                if matches!(minor(release), 20 | 21) {
                    // These leave no way to a hidden conversation, where 0.22 shows it among the archived.
                    ours.retain(|id| *id != label(release, "hidden_archived"));
                }
                assert_eq!(ours, strings(&expected[key]), "{release} {flag}");
            }
        }
        for (source, ids) in expected["by_source"].as_object().unwrap() {
            assert_eq!(list(&["--sort", "started", "--source", source]), strings(ids), "{release} {source}");
        }
    }
}

#[test]
fn stats_count_as_hermes_counts() {
    for release in RELEASES {
        let (sandbox, expected) = (Sandbox::release(release), expected(release));
        let stats = sandbox.untouched(|| sandbox.json(&["stats"]));
        for field in ["sessions", "messages", "by_source"] {
            assert_eq!(stats[field], expected["stats"][field], "{release}: {field}");
        }
        assert_eq!(stats["conversations"], expected["list"].as_array().unwrap().len(), "{release}");
        assert_eq!(stats["bytes"], sandbox.store().metadata().unwrap().len());
    }
}

#[test]
fn raw_transcripts_equal_what_hermes_decodes() {
    for release in RELEASES {
        let (sandbox, expected) = (Sandbox::release(release), expected(release));
        for (id, theirs) in expected["transcripts"].as_object().unwrap() {
            let shown = sandbox.untouched(|| sandbox.json(&["show", id, "--raw"]));
            let (ours, theirs) = (shown["messages"].as_array().unwrap(), theirs.as_array().unwrap());
            assert_eq!(ours.len(), theirs.len(), "{release} {id}");
            for (ours, theirs) in ours.iter().zip(theirs) {
                for field in
                    ["id", "role", "tool_calls", "tool_call_id", "tool_name", "reasoning", "timestamp"]
                {
                    assert_eq!(ours[field], theirs[field], "{release}: {field} of message {}", theirs["id"]);
                }
                match theirs["content"].as_array() {
                    Some(parts) => {
                        assert_eq!(ours["text"], parts[0]["text"]);
                        assert_eq!(ours["attachments"][0]["kind"], "image");
                    }
                    None => assert_eq!(ours["text"], theirs["content"]),
                }
            }
        }
    }
}

#[test]
fn names_lead_where_they_lead_in_hermes_but_never_into_a_branch() {
    for release in RELEASES {
        let (sandbox, expected) = (Sandbox::release(release), expected(release));
        sandbox.script("hermes", "exit 0");
        let (labels, resumed) =
            (&expected["labels"], |name: &str| sandbox.run(&["resume", name, "--dry-run", "--json"]));
        let tip_of = |id: &Value| {
            let mut known = expected["resume"].as_object().unwrap().values();
            known.find(|it| it["id"] == *id).map(|it| it["compression_tip"].clone())
        };
        // Hermes stops at the first segment of a compressed subagent, and petasos goes on.
        for case in
            expected["resolve"].as_array().unwrap().iter().filter(|it| it["input"] != labels["long_subagent"])
        {
            let name = case["input"].as_str().unwrap();
            let theirs = ["resume_flag", "id_or_prefix"].iter().find_map(|lookup| tip_of(&case[lookup]));
            match theirs.map(|id| if id == labels["branch"] { labels["branch_parent"].clone() } else { id }) {
                Some(id) => assert_eq!(resumed(name).succeeds().json()["id"], id, "{release} {name}"),
                None => drop(resumed(name).exits(1)),
            }
        }
        for case in
            expected["resume"].as_object().unwrap().values().filter(|it| it["id"] != labels["long_subagent"])
        {
            assert_eq!(
                resumed(case["id"].as_str().unwrap()).json()["id"],
                case["compression_tip"],
                "{release}"
            );
        }
        assert_eq!(sandbox.json(&["resume", "--dry-run"])["id"], expected["continue"]["cli"], "{release}");
    }
}

fn texts(sandbox: &Sandbox, session: &str) -> Vec<String> {
    let shown = sandbox.json(&["show", session]);
    let text = |message: &Value| message["text"].as_str().unwrap().chars().take(19).collect();
    shown["messages"].as_array().unwrap().iter().map(text).collect()
}

#[test]
fn a_whole_conversation_shows_each_turn_once() {
    for release in RELEASES {
        let chain = texts(&Sandbox::release(release), &label(release, "chain_2"));
        let count = |start: &str| chain.iter().filter(|text| text.starts_with(start)).count();
        assert_eq!(
            (chain.len(), count("Split billing"), count("[CONTEXT")),
            (15, 1, 3),
            "{release}: {chain:?}"
        );
    }
    let sandbox = Sandbox::latest();
    assert_eq!(texts(&sandbox, "Log parser").len(), 8, "compacted rows are part of the history");
    assert!(!texts(&sandbox, "100% test_coverage").concat().contains("Delete"), "rewound rows are not");
    assert_eq!(texts(&sandbox, "20260603").len(), 4, "nor is the gateway's marker");
}

#[test]
fn transcripts_and_pins_are_those_that_hermes_shows_to_people() {
    for release in RELEASES.into_iter().filter(|release| minor(release) == 22) {
        let (sandbox, expected) = (Sandbox::release(release), expected(release));
        let mut pins =
            [sandbox.ids(&["pinned"]), strings(&expected["pinned"]).into_iter().map(Into::into).collect()];
        pins.iter_mut().for_each(|ids| ids.sort());
        assert_eq!(pins[0], pins[1], "{release}");
        let ids =
            ["compacted", "compacted_twice", "rewound", "display_kinds"].map(|name| label(release, name));
        for id in ids {
            let said = |rows: &Value| -> Vec<String> {
                let shown = rows.as_array().unwrap().iter().filter(|row| row["display_kind"] != "hidden");
                shown
                    .map(|row| {
                        sandbox.value(&format!(
                            "SELECT role || ifnull(content, '') FROM messages WHERE id = {}",
                            row["id"]
                        ))
                    })
                    .collect()
            };
            assert_eq!(
                said(&sandbox.json(&["show", &id])["messages"]),
                said(&expected["display"][&id]),
                "{release} {id}"
            );
        }
    }
}

#[test]
fn titles_are_cleaned_and_numbered_as_hermes_does_it() {
    let (sandbox, expected) = (Sandbox::latest(), expected("0.19.0"));
    for case in expected["sanitize_title"].as_array().unwrap() {
        let outcome = sandbox.run(&["title", "20260602", case["input"].as_str().unwrap(), "--json"]);
        match case["output"].is_object() {
            true => assert_eq!(outcome.exits(1).error()["kind"], "too_large"),
            false => assert_eq!(outcome.succeeds().json()["title"], case["output"]),
        }
    }
    for name in ["weekly report", "weekly report #2", "Fix Docker build"] {
        assert_eq!(sandbox.json(&["branch", name, "--dry-run"])["title"], expected["next_title"][name]);
    }
}

#[test]
#[ignore = "needs the upstream store"]
fn the_upstream_schema_reads_correctly() {
    let sandbox = Sandbox::upstream();
    let rows = sandbox.untouched(|| sandbox.json(&["list", "--limit", "-1"]));
    let row =
        |id: &str| rows.as_array().unwrap().iter().find(|row| row["id"].as_str().unwrap().starts_with(id));
    assert_eq!(rows[0]["id"], "20260708_231048_c1ac1a", "its heartbeat is the latest activity");
    assert_eq!(row("20260710_080000").unwrap()["kind"], "reset");
    assert_eq!(row("20260710_080000").unwrap()["preview"], "Remind me to water the ferns");
    assert_eq!(row("20260710_100000").unwrap()["preview"], "Summarise the long build log");
    assert_eq!(
        row("20260707").unwrap()["last_active"],
        1_783_412_147.096,
        "a heartbeat that lags does not count"
    );
    assert!(row("20260710_090000").is_none() && row("20260710_130000").is_none() && row("local-").is_some());
    assert_eq!(rows.as_array().unwrap().len(), 25);
    assert_eq!(sandbox.ids(&["pinned"]), ["20260709_180557_b904ce", "20260601_091228_ee65f5"]);
    assert_eq!(texts(&sandbox, "Long build log").len(), 3, "rows for the model alone are not shown");
    assert_eq!(texts(&sandbox, "Billing refactor").len(), 15);
    assert_eq!(sandbox.json(&["status"])["schema"], 32);
}
