//! petasos against the answers that each Hermes release gave about its own store.

use serde_json::Value;

use crate::support::{RELEASES, Sandbox, expected};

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
                assert_eq!(ours[field], theirs[field], "{release}: {field} of {}", theirs["id"]);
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
                assert_eq!(list(&["--sort", "started", flag]), strings(&expected[key]), "{release} {flag}");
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
