//! The source keeps the shape that `docs/architecture.md` describes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each Rust file under `folder`, without its comment lines and its unit tests.
fn sources(folder: &str) -> Vec<(PathBuf, String)> {
    let (mut found, mut waiting) = (Vec::new(), vec![Path::new(ROOT).join(folder)]);
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let lines: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            found.push((path.strip_prefix(ROOT).unwrap().to_owned(), lines.join("\n")));
        }
    }
    assert!(found.len() > 20, "{folder} is not where it was");
    found
}

/// The layers, the highest first. Those that share a place may not import each other.
fn layers() -> Vec<Vec<String>> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let line = page.lines().find_map(|line| line.strip_prefix("Imports run one way:")).unwrap();
    line.split('→').map(|place| place.split('`').skip(1).step_by(2).map(Into::into).collect()).collect()
}

/// The names in paths that start at the crate's root, from a file that is `depth` modules below it.
fn imported(code: &str, depth: usize) -> Vec<&str> {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(crate::|(?:super::)+)(\w+|\{[^;]*)").unwrap());
    // In a group, only the first name of each path stands at the root. Inner groups are taken out whole.
    static FIRST_NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\w+)(?:::\w+)*(?:::\{[^}]*\})?").unwrap());
    (PATH.captures_iter(code).map(|path| path.extract().1))
        .filter(|[start, _]| *start == "crate::" || *start == "super::".repeat(depth))
        .flat_map(|[_, group]| FIRST_NAME.captures_iter(group).map(|name| name.get(1).unwrap().as_str()))
        .collect()
}

#[test]
fn every_spelling_of_an_import_is_seen() {
    let code =
        "use crate::{\nturn::{run, Plan},\nhermes::launch::Launch};\nsuper::super::query::list(super::cell)";
    assert_eq!(imported(code, 2), ["turn", "hermes", "query"]);
}

#[test]
fn imports_run_one_way() {
    let layers = layers();
    assert!(layers.len() > 5, "{layers:?}");
    let place = |name: &str| layers.iter().position(|names| names.iter().any(|it| it == name));
    let mut upward = Vec::new();
    for (path, code) in sources("src").iter().filter(|(path, _)| !path.ends_with("src/lib.rs")) {
        let own = path.iter().nth(1).unwrap().to_str().unwrap();
        // What is in no layer, such as `error` and `platform`, lies under them all.
        let own_place = place(own).unwrap_or(layers.len());
        let depth = path.iter().count() - 1 - usize::from(path.ends_with("mod.rs"));
        let names = imported(code, depth).into_iter();
        let wrong = names.filter(|name| *name != own && place(name).is_some_and(|place| place <= own_place));
        upward.extend(wrong.map(|name| format!("{} imports {name}", path.display())));
    }
    assert_eq!(upward, Vec::<String>::new());
}

/// Each file of `all` that has `pattern` and is in none of `places`, with what it has.
fn strays(all: &[(PathBuf, String)], pattern: &str, places: &[&str]) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    // The fuzzers and the TUI's driver are tests in files of their own.
    let is_allowed = |path: &Path| {
        places.iter().any(|place| path.starts_with(place))
            || path.ends_with("fuzz.rs")
            || path.ends_with("tui/driver.rs")
    };
    let others = all.iter().filter(|(path, _)| !is_allowed(path));
    others
        .filter_map(|(path, code)| Some(format!("{}: {}", path.display(), pattern.find(code)?.as_str())))
        .collect()
}

#[test]
fn each_kind_of_call_stays_in_its_place() {
    let all = [sources("src"), sources("ui")].concat();
    for (pattern, places) in [
        (r#""/proc\b|target_os|F_OFD_|\.sync_(all|data)\(|statv?fs"#, &["src/platform"][..]),
        (r"\bos::(unix|fd)\b|\b(libc|nix|signal_hook)::", &["src/platform", "ui/platform"]),
        (r"Connection::open\w*\(", &["src/store"]),
        (r"rusqlite", &["src"]),
        (r"\be?print(ln)?!|env::var(s|_os|s_os)?\(|ratatui|crossterm", &["ui"]),
    ] {
        assert_eq!(strays(&all, pattern, places), [""; 0], "these belong in {places:?}");
    }
}

/// All that reads or writes a store in the library takes one of these.
#[test]
fn the_binary_names_no_store_handle() {
    let handles = r"\b(Reader|Writer|ReadTransaction|Visit|Exclusive)\b|\bstore::|\bDoctor::|doctor::Doctor";
    assert_eq!(strays(&sources("ui"), handles, &[]), [""; 0]);
}

#[test]
fn in_the_browser_only_tasks_can_get_at_the_service() {
    let holders =
        ["ui/cli", "ui/tui/runtime.rs", "ui/tui/workers.rs", "ui/tui/work/tasks.rs", "ui/tui/work/chat.rs"];
    assert_eq!(strays(&sources("ui"), r"\bService\b", &holders), [""; 0]);
}

#[test]
fn no_code_goes_by_the_words_of_an_error() {
    let pattern = r#"(\.(hint|message|cause)(\(\))?|\bhint)(\.\w+\((\|\w+\| \w+)?\)?)*\.(contains|starts_with|ends_with|replace)\(""#;
    let sample = |code: &str| strays(&[("a.rs".into(), code.into())], pattern, &[]).len();
    assert_eq!(sample(r#"cause.hint().is_some_and(|it| it.contains("relocate"))"#), 1);
    // These read the errors of SQLite and of the TOML parser, which have no code for what they mean.
    let foreign = ["src/store/message_writes.rs", "ui/settings/parse.rs"];
    assert_eq!(strays(&[sources("src"), sources("ui")].concat(), pattern, &foreign), [""; 0]);
}

#[test]
fn the_settings_do_not_import_the_browser_nor_its_state_the_screens() {
    let all = sources("ui");
    for (folder, pattern) in
        [("ui/settings", r"\btui\b"), ("ui/commands", r"\b(tui|settings)::"), ("ui/tui/app", r"\bscreens\b")]
    {
        let inside: Vec<_> = all.iter().filter(|(path, _)| path.starts_with(folder)).cloned().collect();
        assert!(!inside.is_empty(), "{folder} is not where it was");
        assert_eq!(strays(&inside, pattern, &[]), [""; 0]);
    }
}
