//! `import`: other releases, other spellings of the same file, and bad input.

use serde_json::json;

use super::*;
use crate::support::{HeldStore, Outcome, RELEASES};

fn import(sandbox: &Sandbox, input: impl AsRef<[u8]>) -> Outcome {
    sandbox.run_with_input(&["--json", "import", "-"], input.as_ref())
}

fn session(id: &str) -> Value {
    json!({"id": id, "source": "cli", "started_at": 1000.5, "messages": [{"role": "user", "content": "窑 {\"}"}]})
}

#[test]
fn any_release_goes_into_any_other_and_only_once() {
    let essence = |sandbox: &Sandbox| -> Vec<_> {
        let said = |it: &Value| {
            it["messages"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["active"] != 0)
                .map(|it| json!([it["role"], it["content"], it["tool_calls"], it["timestamp"]]))
                .collect::<Value>()
        };
        let mut all = conversations(sandbox, &["--include-inactive"]);
        all.sort_by_key(|it| it["id"].to_string());
        all.iter()
            .map(|it| json!([it["id"], it["parent_session_id"], it["title"], it["system_prompt"], said(it)]))
            .collect()
    };
    for (from, to) in
        RELEASES.iter().zip(RELEASES.iter().rev()).chain([(&"0.22.2", &"0.22.2"), (&"0.22.2", &"0.19.0")])
    {
        let source = Sandbox::release(from);
        let (export, sessions) = (exported(&source, &["--include-inactive"]), count(&source, "sessions"));
        for target in [emptied(to), Sandbox::new()] {
            assert_eq!(import(&target, &export).succeeds().json()["imported"], sessions);
            let (before, again) = (dump(&target), import(&target, &export).succeeds().json());
            assert_eq!(
                (&again["imported"], &again["skipped"], &again["warnings"]),
                (&json!(0), &json!(sessions), &json!([]))
            );
            assert_eq!((dump(&target), essence(&target)), (before, essence(&source)), "{from} into {to}");
            assert_sound(&target);
        }
    }
}

#[test]
fn other_spellings_read_as_the_clean_file() {
    let clean = exported(&Sandbox::latest(), &["--title", "e"]);
    let (records, crlf) = (lines(&clean), clean.replace('\n', "\r\n"));
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let read = |bytes: &[u8]| {
        let sandbox = Sandbox::new();
        fs::write(sandbox.path("work/in"), bytes).unwrap();
        sandbox.json(&["import", "in"]);
        dump(&sandbox)
    };
    let expected = read(clean.as_bytes());
    assert_eq!(expected["sessions"].len(), records.len());
    for (name, bytes) in [
        ("BOM and CRLF", format!("\u{feff}{crlf}").into_bytes()),
        ("blank lines", format!("\n \n{}", clean.replace('\n', "\n\n").trim_end()).into_bytes()),
        ("UTF-16LE", utf16(&format!("\u{feff}{crlf}"), u16::to_le_bytes)),
        ("UTF-16BE, unmarked", utf16(&clean, u16::to_be_bytes)),
        ("array", json!(records).to_string().into_bytes()),
        ("pretty array", format!("{:#}", json!(records)).into_bytes()),
        ("pretty objects", records.iter().map(|it| format!("{it:#}\n")).collect::<String>().into_bytes()),
    ] {
        assert!(read(&bytes) == expected, "{name}");
    }
}

#[test]
fn a_bad_line_is_named_and_costs_only_itself() {
    let (sandbox, mut half, mut deep) = (Sandbox::new(), session("half"), session("deep"));
    half["messages"].as_array_mut().unwrap().push(json!({"content": "no role"}));
    deep["x"] = (0..128).fold(json!(1), |inner, _| json!([inner]));
    let input = [
        session("a").to_string(),
        r#"{"id": "cut", "messages": [{"role": "user"},"#.into(),
        session("b").to_string(),
        "not json".into(),
        r#"{"id": "cut in a str"#.into(),
        half.to_string(),
        deep.to_string(),
        r#"{"id": "x", "messages": [], oops}"#.into(),
        session("c").to_string(),
        r#"{"session_id": "a", "text": "a prompt"}"#.into(),
    ];
    let done = import(&sandbox, input.join("\n")).exits(1).json();
    let refused = done["refused"].as_array().unwrap();
    let places: Vec<_> = refused.iter().map(|it| it["message"].as_str().unwrap()).collect();
    assert_eq!(places, [2, 4, 5, 6, 7, 8, 10].map(|line| format!("standard input, line {line}")));
    assert_eq!(refused[4]["kind"], "too_large");
    assert_eq!(sandbox.column::<String>("SELECT session_id FROM messages"), ["a", "b", "c"]);
}

#[test]
fn a_bad_record_in_a_pretty_array_is_one_error() {
    let text = format!("{:#}", json!([session("a"), session("b"), session("c")])).replace("\"b\"", "\"b");
    let done = import(&Sandbox::new(), text).exits(1).json();
    assert_eq!((&done["imported"], done["refused"].as_array().unwrap().len()), (&json!(2), 1));
}

#[test]
fn unsafe_ids_and_other_files_are_refused_without_making_a_store() {
    let sandbox = Sandbox::new();
    sandbox.untouched(|| {
        for id in ["../x", "a/b", "-rf", "*", "", "a\nb", "sessions", &"x".repeat(201)] {
            let error = import(&sandbox, session(id).to_string()).exits(1).error();
            assert!(error["cause"].as_str().unwrap().contains("not safe"), "{error}");
        }
        let store = Sandbox::latest();
        assert!(
            sandbox.error(&["import", store.store().to_str().unwrap()], 1, "unsupported").contains("SQLite")
        );
        assert!(sandbox.error(&["import", "missing.jsonl"], 1, "io").contains("missing.jsonl"));
        let dry = sandbox.run_with_input(&["import", "-", "--dry-run"], session("a").to_string().as_bytes());
        assert!(dry.succeeds().stdout.contains("would import 1 session"));
    });
}

#[test]
fn a_taken_title_and_a_missing_parent_are_reported() {
    let (source, target) = (Sandbox::latest(), Sandbox::empty());
    target.seed().chat("other", 1_000.0, "title = 'Cache design #2'");
    let done = import(&target, exported(&source, &["--session-id", BRANCH])).succeeds();
    assert!(done.stderr.contains("“Cache design #2 (imported)”") && done.stderr.contains("stand alone"));
    import(&target, exported(&source, &["--title", "Cache design"])).succeeds();
    assert_eq!(parent(&target, BRANCH).as_deref(), Some(BRANCH_PARENT));
}

#[test]
fn values_that_hermes_would_misread_are_mended_aloud() {
    let sandbox = Sandbox::new();
    let input = r#"{"id": "a", "started_at": 1781513220500, "title": "NaN", "actual_cost_usd": NaN, "input_tokens": "n/a",
        "model_config": "", "messages": [{"role": " User ", "content": "hi", "timestamp": "2026-06-01T00:00:00Z"}]}"#;
    assert_eq!(import(&sandbox, input).succeeds().json()["warnings"].as_array().unwrap().len(), 3);
    let stored =
        "SELECT json_array(started_at, title, actual_cost_usd, input_tokens, model_config, role, timestamp)
                  FROM sessions, messages";
    assert_eq!(sandbox.value::<String>(stored), r#"[1781513220.5,"NaN",null,null,null,"user",1780272000.0]"#);
    assert!(import(&sandbox, "").succeeds().stderr.contains("holds no session"));
}

#[test]
fn a_session_too_large_for_a_short_transaction_waits_for_hermes_to_stop() {
    let (sandbox, mut large) = (Sandbox::empty(), session("large"));
    large["messages"][0]["reasoning"] = "x".repeat(13 << 20).into();
    let held = HeldStore::open(&sandbox.store());
    assert!(import(&sandbox, large.to_string()).exits(75).stderr.contains("stop Hermes"));
    assert_eq!(count(&sandbox, "sessions"), 0);
    held.close();
    assert_eq!(import(&sandbox, large.to_string()).succeeds().json()["imported"], 1);
}
