//! `tree`.

use serde_json::Value;

use super::{T, items};
use crate::support::{RELEASES, Sandbox, expected};

/// Each node as `id:kind`, with its children in brackets.
fn shape(node: &Value) -> String {
    let children: Vec<_> = items(&node["children"]).iter().map(shape).collect();
    let own = format!("{}:{}", node["id"].as_str().unwrap(), node["kind"].as_str().unwrap());
    if children.is_empty() { own } else { format!("{own}[{}]", children.join(" ")) }
}

#[test]
fn each_release_has_its_kinds_told_apart() {
    for release in RELEASES {
        let (sandbox, labels) = (Sandbox::release(release), &expected(release)["labels"]);
        let id = |label: &str| labels[label].as_str().unwrap();
        let tree = |label| shape(&sandbox.untouched(|| sandbox.json(&["tree", id(label)])));
        let [root, second, third, tip] = ["chain_root", "chain_2", "chain_3", "chain_tip"].map(id);
        let chain = format!("{root}:root[{second}:continuation[{third}:continuation[{tip}:continuation]]]");
        assert_eq!(tree("chain_3"), chain, "{release}");
        assert_eq!(tree("branch"), format!("{}:root[{}:branch]", id("branch_parent"), id("branch")));
        assert_eq!(tree("delegator"), format!("{}:root[{}:subagent]", id("delegator"), id("subagent")));
    }
}

#[test]
fn a_family_is_drawn_with_successors_under_their_parents() {
    let sandbox = Sandbox::empty();
    let child = |parent: &str, marker: &str| {
        format!("title = id, parent_session_id = '{parent}', model_config = '{{\"{marker}\": \"{parent}\"}}'")
    };
    (sandbox.seed().chat("a", T, "title = id, end_reason = 'compression'"))
        .chat("sub", T + 1.0, &child("a", "_delegate_from"))
        .chat("b", T + 2.0, &child("a", "other"))
        .chat("fork", T + 3.0, &child("b", "_branched_from"))
        .chat("fresh", T + 4.0, &child("fork", "_reset_from"))
        .chat("fork2", T + 5.0, &child("b", "_branched_from"))
        .chat("sub2", T + 6.0, &child("fork2", "_delegate_from"));
    assert_eq!(
        shape(&sandbox.json(&["tree", "fresh"])),
        "a:root[sub:subagent b:continuation[fork:branch[fresh:reset] fork2:branch[sub2:subagent]]]"
    );
    let drawn = sandbox.run(&["tree", "a"]).succeeds().stdout;
    let drawn: Vec<_> = drawn.lines().map(|line| line.split('\t').next().unwrap()).collect();
    assert_eq!(drawn, ["■ a", "├─○ sub", "↓ b", "├─◆ fork", "│ ↺ fresh", "└─◆ fork2", "  └─○ sub2"]);
    sandbox.error(&["tree", "nobody"], 1, "not_found");
}

#[test]
fn cycles_and_missing_parents_are_drawn_and_named() {
    let sandbox = Sandbox::empty();
    (sandbox.seed().chat("x", T, "parent_session_id = 'y', end_reason = 'compression'"))
        .chat("y", T + 1.0, "parent_session_id = 'x', end_reason = 'compression'")
        .chat("p", T, "parent_session_id = 'q'")
        .chat("q", T + 1.0, "parent_session_id = 'p'")
        .chat("own", T, "parent_session_id = 'own'")
        .chat("lost", T, "parent_session_id = 'gone'");
    for (name, drawn, note) in [
        ("y", "x:root[y:continuation]", "circle"),
        ("q", "p:root[q:subagent]", "circle"),
        ("own", "own:root", ""),
        ("lost", "lost:root", "gone"),
    ] {
        let outcome = sandbox.run(&["tree", name, "--json"]).succeeds();
        assert_eq!(shape(&outcome.json()), drawn);
        assert!(outcome.stderr.contains(note), "{name}: {}", outcome.stderr);
    }
}

#[test]
fn very_long_chains_stay_narrow_and_whole() {
    const LINKS: usize = 3_000;
    for cells in ["end_reason = 'compression'", "model_config = '{\"_branched_from\": 1}'"] {
        let sandbox = Sandbox::empty();
        let seed = sandbox.seed();
        for link in 1..=LINKS {
            seed.session(
                &format!("s{link}"),
                T + link as f64,
                &format!("{cells}, parent_session_id = 's{}'", link - 1),
            );
        }
        drop(seed);
        let json = sandbox.run(&["tree", "s3000", "--json"]).succeeds().stdout;
        assert_eq!(json.matches("\"children\":[").count(), LINKS);
        assert!(json.ends_with(&format!("[{}\n", "]}".repeat(LINKS))));
        let drawn = sandbox.run(&["tree", "s1"]).succeeds().stdout;
        assert_eq!(
            drawn.lines().filter(|line| line.split('\t').next().unwrap().chars().count() < 30).count(),
            LINKS
        );
    }
}
