//! Completion in real shells: Tab is pressed, the line is run, and it must name the right conversation.

use serde_json::Value;

use super::*;
use crate::support::{HeldStore, Terminal, key};

const TITLES: [(&str, &str); 13] = [
    ("plain", "Fix Docker build"),
    ("hostile", "Run $HOME; touch pwned; it's \"so\" !! * {a,b} & #1"),
    ("zrun-1", "zrun-1 `touch pwned`"),
    ("zsub-1", "zsub-1 $(touch pwned)"),
    ("colon", "Note: a=b"),
    ("ends-single", "Ends 'so'"),
    ("ends-double", "Quoth \"so\""),
    ("starts-single", "'Tis; touch pwned"),
    ("wide", "窑炉 温度"),
    ("twin-1", "Twin (one)"),
    ("twin-2", "Twin two"),
    ("zcontrol", "Bad\x1b[2J\ntouch pwned"),
    ("zdash", "--yes"),
];

/// What is typed, with its Tabs, and the id that it must come to.
const LINES: [(&str, &str); 21] = [
    ("petasos sho\tFi\t", "plain"),
    ("petasos show fix\\ d\t", "plain"),
    ("petasos show Ru\t", "hostile"),
    ("petasos show 'Ru\t", "hostile"),
    ("petasos show \"Ru\t", "hostile"),
    ("petasos show Note:\t", "colon"),
    ("petasos show 'Note: a\t", "colon"),
    ("petasos show 'En\t", "ends-single"),
    ("petasos show \"Qu\t", "ends-double"),
    ("petasos show \\'\t", "starts-single"),
    ("petasos show 窑\t", "wide"),
    ("petasos show Tw\tt\t", "twin-2"),
    ("petasos show zc\t", "zcontrol"),
    ("petasos sessions show --ra\tzd\t", "zdash"),
    ("petasos --dry-run --resume Fi\t", "plain"),
    ("petasos --dry-run --continue=Fi\t", "plain"),
    ("petasos -p la\tshow Gl\t", "glaze"),
    ("petasos show -plab Gl\t", "glaze"),
    ("petasos --home ~/other\\ home show \t", "other"),
    ("petasos --home=\"$HOME/other home\" show \t", "other"),
    ("petasos --home ../user/oth\t show other", "other"),
];

/// What is completed between backticks loses one level of its quoting.
const IN_BACKTICKS: [(&str, &str); 2] = [
    ("petasos show `echo zsub-1; petasos show zr\t >/dev/null`", "zsub-1"),
    ("petasos show `echo zrun-1; petasos show zs\t >/dev/null`", "zrun-1"),
];

const ASSIGNED: (&str, &str) = ("HERMES_HOME=$HOME/other\\ home petasos show \t", "other");

fn stocked() -> Sandbox {
    let sandbox = Sandbox::new();
    let import = |home: PathBuf, rows: &[(&str, &str)]| {
        let records = rows.iter().map(|(id, title)| {
            serde_json::json!({"id": id, "title": title, "source": "cli", "started_at": 1_780_000_000, "messages": []}).to_string()
        });
        let arguments = ["--home", home.to_str().unwrap(), "import", "-"];
        sandbox.run_with_input(&arguments, records.collect::<String>().as_bytes()).succeeds();
    };
    import(sandbox.home.clone(), &TITLES);
    // An import leaves control characters out, and a store can have them all the same.
    for (id, title) in TITLES {
        sandbox.db().execute("UPDATE sessions SET title = ? WHERE id = ?", [title, id]).unwrap();
    }
    import(sandbox.home.join("profiles/lab"), &[("glaze", "Glaze tests")]);
    import(sandbox.path("user/other home"), &[("other", "Somewhere else")]);
    sandbox.put_petasos_on_path();
    sandbox.script("hermes", "exit 1");
    sandbox
}

fn completes(sandbox: &Sandbox, shell: &[&str], setup: &str, lines: &[(&str, &str)]) {
    let mut terminal = Terminal::start(sandbox, "/usr/bin/env", shell, (200, 50));
    terminal.enter(setup).enter("echo rea''dy.").sees("ready.");
    for (number, (typed, id)) in lines.iter().enumerate() {
        let answer = sandbox.path(&format!("work/{number}.json"));
        terminal
            .send(typed)
            .send(&format!(" --json > {number}.json; echo do''ne-{number}."))
            .send(key::ENTER);
        terminal.sees(&format!("done-{number}."));
        let found: Value = serde_json::from_slice(&fs::read(answer).unwrap()).unwrap_or_default();
        assert_eq!(found.get("session").unwrap_or(&found)["id"], *id, "{typed:?}\n{}", terminal.screen());
    }
    assert!(!sandbox.path("work/pwned").exists());
}

#[test]
fn bash_completes() {
    let sandbox = stocked();
    // Readline has a rule of its own for a title that starts with the quote which is open.
    let record =
        br#"{"id": "tis", "title": "'Tis; touch pwned", "source": "cli", "started_at": 1780000000, "messages": []}"#;
    sandbox.run_with_input(&["--home", "~/quoted", "import", "-"], record).succeeds();
    let lines = [&LINES[..], &[("petasos --home ~/quoted show '\t", "tis")]].concat();
    completes(&sandbox, &["bash", "--norc", "-i"], r#"eval "$(petasos completions bash)""#, &lines);
}

#[test]
#[ignore = "needs zsh"]
fn shells_zsh_completes_when_evaluated_and_from_fpath() {
    let setups = [
        r#"autoload compinit; compinit -u; eval "$(petasos completions zsh)""#,
        "petasos completions zsh > ~/_petasos; fpath=(~ $fpath); autoload compinit; compinit -u",
    ];
    for setup in setups {
        completes(
            &stocked(),
            &["zsh", "-f", "-i"],
            setup,
            &[&LINES[..], &[ASSIGNED], &IN_BACKTICKS].concat(),
        );
    }
}

#[test]
#[ignore = "needs fish"]
fn shells_fish_completes() {
    let setup = "set -g fish_autosuggestion_enabled 0; petasos completions fish | source";
    completes(&stocked(), &["fish", "--no-config", "-i"], setup, &[&LINES[..], &[ASSIGNED]].concat());
}

fn offered(sandbox: &Sandbox, line: &str) -> Vec<String> {
    let outcome = sandbox.run(&["completions", "fish", &format!("--line={line}")]).succeeds();
    assert_eq!(outcome.stderr, "");
    outcome.stdout.lines().skip(1).map(|line| line.split('\t').next().unwrap().to_owned()).collect()
}

#[test]
fn every_argument_that_names_a_conversation_offers_them_and_the_home_is_untouched() {
    let sandbox = stocked();
    let starts = [
        "tree",
        "resume",
        "title",
        "pin x",
        "unpin",
        "archive",
        "fork",
        "delete",
        "export --session-id",
        "-z hi -r",
        "-c",
    ];
    sandbox.untouched(|| {
        for start in starts {
            assert_eq!(offered(&sandbox, &format!("petasos {start} Fi")), ["Fix Docker build"], "{start}");
        }
        let all = offered(&sandbox, "petasos -A show ");
        assert_eq!(all.len(), TITLES.len() + 1);
        assert!(
            ["zcontrol", "zdash", "Glaze tests"].iter().all(|name| all.contains(&name.to_string())),
            "{all:?}"
        );
        assert_eq!(offered(&sandbox, "petasos title plain Fi"), [""; 0]);
        assert_eq!(offered(&sandbox, "petasos --demo show Trip"), ["Trip to Lisbon"]);
    });
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
}

#[test]
fn an_old_title_is_found_behind_many_that_only_contain_the_text() {
    let sandbox = Sandbox::empty();
    sandbox.sql(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
         INSERT INTO sessions (id, source, title, started_at)
         SELECT 's' || i, 'cli', iif(i = 1, 'Kiln', 'The kiln ' || i), 1780000000 + i FROM n",
    );
    assert_eq!(offered(&sandbox, "petasos show K"), ["Kiln"]);
}

#[test]
fn a_store_that_cannot_be_read_offers_nothing_in_silence() {
    let (damaged, locked) = (Sandbox::damaged("header-overwritten"), Sandbox::latest());
    let mut holder = HeldStore::open(&locked.store());
    holder.sql("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE");
    for sandbox in [&damaged, &locked] {
        for line in ["petasos show ", "petasos --home none show ", "petasos -p none show ", "", "'"] {
            assert_eq!(offered(sandbox, line), [""; 0], "{line}");
        }
    }
}
