//! `files`, `commands`, `edited:` and `ran:`.

use serde_json::json;

use super::{call, field};
use crate::support::Sandbox;

#[test]
fn files_and_commands_are_found_once_each_and_the_newest_first() {
    let sandbox = Sandbox::empty();
    let (seed, work) = (sandbox.seed(), sandbox.path("work").display().to_string());
    seed.chat("one", 100.0, &format!("cwd = '{work}/app'"));
    for (at, name, arguments, result) in [
        (101.0, "read_file", json!({"path": "../README.md"}), json!({"content": "x"})),
        (
            102.0,
            "patch",
            json!({"patch": "*** Update File: src/données.rs\n*** Add File: /etc/data.txt"}),
            json!({"success": true}),
        ),
        (103.0, "patch", json!({"path": "missed.rs"}), json!({"success": false, "error": "no match"})),
        (104.0, "terminal", json!({"command": "cargo test, twice"}), json!({"output": "", "exit_code": 101})),
    ] {
        seed.message("one", "assistant", "", at)
            .with(&call(name, arguments))
            .message("one", "tool", &result.to_string(), at)
            .with("tool_call_id = 'c'");
    }
    seed.chat("other", 50.0, "")
        .message("other", "assistant", "", 51.0)
        .with(&call("terminal", json!({"command": "Cargo build"})));
    drop(seed);
    sandbox.json(&["branch", "one"]);
    let paths = |arguments: &[&str]| field(&sandbox.json(&[&["files"], arguments].concat()), "path");
    let edited = format!("{work}/app/src/données.rs");
    assert_eq!(paths(&[]), json!(["/etc/data.txt", edited, format!("{work}/README.md")]));
    for typed in ["données.rs", "DONNÉES", "src", "./app", "app/src/"] {
        assert_eq!(paths(&[typed]), json!([edited]), "{typed}");
    }
    assert_eq!(
        [paths(&["a.txt"]), paths(&["README.md", "--edited"]), paths(&["--session", "other"])],
        [json!([]), json!([]), json!([])]
    );
    assert_eq!(field(&sandbox.json(&["commands", "cargo"]), "exit_code"), json!([101, null]));
    assert_eq!(field(&sandbox.json(&["commands", "--failed"]), "exit_code"), json!([101]));
    assert_eq!(sandbox.ids(&["list", "--filter", "in:app"]).len(), 2);
    assert_eq!(sandbox.ids(&["search", "edited:data.txt ran:\"test, twice\""]), ["one"]);
    assert_eq!(sandbox.ids(&["list", "--filter", "ran:cargo -edited:src"]), ["other"]);
}
