//! The unreleased schema: shared prompts, indexes with external content, and the ledger's guard.

use super::*;

#[test]
#[ignore = "needs the upstream store"]
fn upstream_prune_spares_what_it_must_and_undo_restores_the_rest() {
    let sandbox = Sandbox::upstream();
    let before = dump(&sandbox);
    let local: String = sandbox.value("SELECT id FROM sessions WHERE source = 'local'");
    assert!(sandbox.error(&["delete", "-y", &local], 1, "unsupported").contains("sessions delete local-"));
    sandbox.error(&["delete", "-y", CHAIN_TIP], 75, "busy");
    assert_eq!(sandbox.json(&PRUNE_ALL)["spared"].as_array().unwrap().len(), 2);
    assert_eq!(count(&sandbox, "sessions"), 6);
    assert_eq!(
        count(
            &sandbox,
            "system_prompts WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE hash IN (system_prompt_hash, tool_names))"
        ),
        0
    );
    assert_sound(&sandbox);
    sandbox.json(&["undo"]);
    assert_eq!(dump(&sandbox), before);
    sandbox.json(&["delete", "-y", IMAGE]);
    sandbox.json(&["optimize", "--force"]);
    assert_sound(&sandbox);
}

#[test]
#[ignore = "needs the upstream store"]
fn upstream_exports_carry_prompts_and_pins_and_go_back_in() {
    let (sandbox, fresh) = (Sandbox::upstream(), Sandbox::new());
    let export = exported(&sandbox, &[]);
    fresh.run_with_input(&["import", "-"], export.as_bytes()).succeeds();
    assert_eq!(fresh.ids(&["pinned"]), sandbox.ids(&["pinned"]));
    assert_eq!(
        count(&fresh, "sessions WHERE system_prompt NOT NULL"),
        count(&sandbox, "sessions WHERE system_prompt_hash NOT NULL")
    );
    let removed = sandbox.json(&[&PRUNE_ALL[..], &["--no-trash"]].concat());
    let done = sandbox.run_with_input(&["--json", "import", "-"], export.as_bytes()).succeeds().json();
    assert_eq!(done["imported"], removed["sessions"]);
    assert_eq!(parent(&sandbox, SUBAGENT).as_deref(), Some(DELEGATOR));
    sandbox.json(&["delete", "-y", IMAGE]);
    assert_sound(&sandbox);
}
