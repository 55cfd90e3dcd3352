//! The scripts in `docs/scripting.md`, run as they are printed.

use super::*;

/// The shell block that holds `mark`.
fn block_with(mark: &str) -> &'static str {
    let blocks = include_str!("../../docs/scripting.md").split("```sh\n").skip(1);
    blocks.map(|rest| rest.split("```").next().unwrap()).find(|block| block.contains(mark)).unwrap()
}

#[test]
fn the_pipeline_chains_three_turns() {
    let mut rig = Rig::new();
    rig.put_petasos_on_path();
    fs::write(rig.path("work/build.log"), "error: the codeword is LINKER\n").unwrap();
    rig.sandbox.set("BUILD_ID", "417");
    let output = rig.program("sh").args(["-c", block_with("BUILD_ID")]).output().unwrap();
    Outcome::from(output).succeeds();
    assert!(fs::read_to_string(rig.path("work/summary.txt")).unwrap().starts_with("turn=3 codeword=LINKER"));
    assert_eq!(read_json(rig.path("work/usage.json"))["session_id"], "build-417");
}

#[test]
fn the_container_wrapper_passes_on_the_home_and_the_arguments() {
    let mut rig = Rig::new();
    // Like the real one, this `docker` hands on only the variables that it is told to.
    let docker = r#"while [ "$1" != hermes ]; do
            [ "$1" = -e ] && [ -n "$(printenv "$2")" ] && export "KEEP_$2=$(printenv "$2")"; shift
        done
        HERMES_HOME=$KEEP_HERMES_HOME HERMES_EXEC_ASK=$KEEP_HERMES_EXEC_ASK exec "$@""#;
    rig.script("docker", docker);
    fake_hermes::install_answering(&rig, fake_hermes::OLD);
    let wrapper = rig.script("hermes-in-docker", block_with("docker run"));
    rig.sandbox.set("PETASOS_HERMES", wrapper);
    rig.json(&turn("hermes", "job", "codeword is BOX"));
    assert_eq!(
        rig.json(&with(turn("hermes", "job", "so"), &["--set", "a=1"]))["reply"],
        "turn=2 codeword=BOX to=so"
    );
    assert_eq!(fake_hermes::last_start(&rig)["variables"]["HERMES_EXEC_ASK"], "1");
}
