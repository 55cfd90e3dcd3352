//! A stand-in for `hermes chat -Q`: this test program, started again through a shell script.
//!
//! It saves the prompt first, as Hermes 0.19 does. Each line of the prompt that starts with `!` is an order:
//!
//! | Order | Effect |
//! |---|---|
//! | `!row ROLE [FINISH_REASON]: TEXT` | save this row, instead of the usual reply |
//! | `!sql STATEMENTS`, `!sh COMMAND` | run it |
//! | `!wait` | make the file `waiting`, holding the process id, and wait for the file `go` |
//! | `!exit CODE TEXT` | print the text and exit |

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::model::describe;
use super::transcript;
use crate::support::{Outcome, Sandbox, now, wait_until};

/// How Hermes 0.22 answers the questions that come before a turn, as cases of the shell.
const ANSWERS: &str = r#"*"chat --help") echo "  --query-file PATH";;
*"approvals test"*) echo '{"verdict": "ask-approval"}';;
*"config get approvals.single_query_mode"*) echo '"deny"';;
*"config get command_allowlist"*) echo '[]';;
*"config path") echo "$HERMES_HOME/config.yaml";;"#;
/// The cases that make it Hermes 0.19 behind a wrapper.
pub const OLD: &str = r#"*"chat --help") echo "  --query QUERY";; *"approvals test"*) exit 2;;"#;

pub fn install(sandbox: &Sandbox) {
    install_answering(sandbox, "");
}

/// `cases` come before the usual answers.
pub fn install_answering(sandbox: &Sandbox, cases: &str) {
    let questions = format!("case \"$*\" in\n{cases}\n{ANSWERS}\n*) {};;\nesac", script(sandbox));
    sandbox.script("hermes", &questions);
}

fn script(sandbox: &Sandbox) -> String {
    let program = std::env::current_exe().unwrap();
    format!(
        "export PETASOS_TEST_FAKE={}/arguments.$$\nprintf '%s\\0' \"$@\" > \"$PETASOS_TEST_FAKE\"\n\
         exec {} --exact turn::fake_hermes::as_a_second_process_it_plays_hermes --nocapture",
        shell_words::quote(sandbox.path("tmp").to_str().unwrap()),
        shell_words::quote(program.to_str().unwrap())
    )
}

/// What each start was given: `arguments`, `stdin`, `cwd` and `variables`.
pub fn starts(sandbox: &Sandbox) -> Vec<Value> {
    let log = fs::read_to_string(sandbox.path("tmp/starts")).unwrap_or_default();
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn last_start(sandbox: &Sandbox) -> Value {
    starts(sandbox).pop().unwrap()
}

/// Waits for a `!wait`, and returns the id of the process that has reached it.
pub fn waiting(sandbox: &Sandbox) -> u32 {
    let pid = || fs::read_to_string(sandbox.path("tmp/waiting")).ok()?.parse().ok();
    wait_until("the fake Hermes waits", || pid().is_some());
    let pid = pid().unwrap();
    fs::remove_file(sandbox.path("tmp/waiting")).unwrap();
    pid
}

pub fn release(sandbox: &Sandbox) {
    fs::write(sandbox.path("tmp/go"), "").unwrap();
}

/// The body of the fake. Run as an ordinary test, it checks that helper.
#[test]
fn as_a_second_process_it_plays_hermes() {
    let Some(file) = std::env::var_os("PETASOS_TEST_FAKE").map(PathBuf::from) else {
        let sandbox = Sandbox::empty();
        install(&sandbox);
        sandbox.seed().session("s", 1.0, "");
        let output = sandbox.program("hermes").args(["chat", "-Q", "--resume=s", "--query=hi"]).output();
        Outcome::from(output.unwrap()).succeeds();
        return assert_eq!(transcript(&sandbox, "s"), ["user: hi", "assistant: turn=1 codeword=none to=hi"]);
    };
    let (folder, arguments) = (file.parent().unwrap(), fs::read_to_string(&file).unwrap());
    let arguments: Vec<_> = arguments.split_terminator('\0').collect();
    let mut stdin = String::new();
    std::io::stdin().read_to_string(&mut stdin).unwrap();
    let variables: serde_json::Map<_, _> =
        std::env::vars().map(|(name, value)| (name, value.into())).collect();
    let cwd = std::env::current_dir().unwrap();
    let start = json!({"arguments": arguments, "stdin": stdin.len(), "cwd": cwd, "variables": variables});
    let mut log = fs::File::options().append(true).create(true).open(folder.join("starts")).unwrap();
    log.write_all(format!("{start}\n").as_bytes()).unwrap();

    if arguments.starts_with(&["sessions", "rename"]) {
        return store().execute_batch("UPDATE sessions SET title = 'saved'").unwrap();
    }
    if arguments.windows(2).any(|pair| pair == ["sessions", "pin"]) {
        return store().execute_batch("ALTER TABLE sessions ADD pinned INTEGER NOT NULL DEFAULT 0").unwrap();
    }
    let value = |name: &str| arguments.iter().find_map(|argument| argument.strip_prefix(name));
    let id = value("--resume=").or(value("--continue=")).unwrap();
    chat(folder, id, value("--query=").unwrap_or(&stdin));
    std::process::exit(0);
}

fn store() -> rusqlite::Connection {
    rusqlite::Connection::open(Path::new(&std::env::var("HERMES_HOME").unwrap()).join("state.db")).unwrap()
}

fn chat(folder: &Path, id: &str, prompt: &str) {
    let db = store();
    db.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
    let save = |role: &str, reason: Option<&str>, content: &str| {
        db.execute_batch("BEGIN IMMEDIATE").unwrap();
        let insert = "INSERT INTO messages (session_id, role, finish_reason, content, timestamp) VALUES (?, ?, ?, ?, ?)";
        db.execute(insert, (id, role, reason, content, now())).unwrap();
        let count = "UPDATE sessions SET message_count = message_count + 1, input_tokens = input_tokens + 10 WHERE id = ?";
        db.execute(count, [id]).unwrap();
        db.execute_batch("COMMIT").unwrap();
    };
    save("user", None, prompt);
    let mut earlier = db
        .prepare("SELECT content FROM messages WHERE session_id = ? AND role = 'user' ORDER BY id")
        .unwrap();
    let prompts: Vec<String> =
        earlier.query_map([id], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    let mut reply = Some(describe(&prompts));
    for order in prompt.lines().filter_map(|line| line.strip_prefix('!')) {
        match order.split_once(' ').unwrap_or((order, "")) {
            ("row", row) => {
                let (head, text) = row.split_once(": ").unwrap();
                let mut head = head.split(' ');
                save(head.next().unwrap(), head.next(), text);
                reply = None;
            }
            ("sql", statements) => db.execute_batch(statements).unwrap(),
            ("sh", command) => assert!(Command::new("sh").args(["-c", command]).status().unwrap().success()),
            ("wait", _) => {
                fs::write(folder.join("waiting"), std::process::id().to_string()).unwrap();
                wait_until("the test lets go", || folder.join("go").exists() || !folder.exists());
            }
            ("exit", rest) => {
                let (code, text) = rest.split_once(' ').unwrap_or((rest, ""));
                println!("\n{text}");
                std::process::exit(code.parse().unwrap());
            }
            unknown => panic!("{unknown:?}"),
        }
    }
    reply.inspect(|reply| save("assistant", Some("stop"), reply));
    println!("⚠ a notice that is not the reply\r");
    eprintln!("\nsession_id: {id}");
}
