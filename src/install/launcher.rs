//! Reading the `hermes` command, which pip, uv and Hermes' installers each write in another way.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The launcher of a managed install holds about 7 KB of Python.
const LONGEST_SCRIPT: u64 = 64 << 10;
/// A managed install has two launchers in a row.
pub(super) const MOST_HOPS: usize = 4;

/// All it takes to start Hermes' Python as its launchers would.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PythonStart {
    pub(crate) interpreter: PathBuf,
    pub(crate) options: Vec<String>,
    pub(crate) entry: Entry,
    /// The variables that the launchers remove.
    pub(crate) unset: Vec<String>,
}

/// What that Python runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    Script(PathBuf),
    /// The argument of `-c`.
    Code(String),
}

impl PythonStart {
    /// `None` for a wrapper that does anything of its own, such as entering a container.
    pub(super) fn behind(program: &Path) -> Option<Self> {
        let (mut program, mut unset) = (program.to_owned(), Vec::new());
        for _ in 0..MOST_HOPS {
            let script = script_at(&program)?;
            if let Some((interpreter, options)) = interpreter_of(&script) {
                return Some(Self { interpreter, options, entry: Entry::Script(program), unset });
            }
            let (target, mut options) = exec_line(&script, &mut unset)?;
            let Some(last) = options.pop() else {
                program = target;
                continue;
            };
            let is_code = options.pop_if(|option| option == "-c").is_some();
            let is_plain = is_python(&target)
                && (is_code || last.starts_with('/'))
                && options.iter().all(|option| option.starts_with('-'));
            let entry = if is_code { Entry::Code(last) } else { Entry::Script(last.into()) };
            return is_plain.then_some(Self { interpreter: target, options, entry, unset });
        }
        None
    }
}

/// The text of a file that starts with `#!`.
pub(super) fn script_at(path: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(path).ok()?.take(LONGEST_SCRIPT).read_to_end(&mut start).ok()?;
    start.starts_with(b"#!").then(|| String::from_utf8_lossy(&start).into_owned())
}

pub(super) fn is_python(program: &Path) -> bool {
    program.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python"))
}

fn interpreter_of(script: &str) -> Option<(PathBuf, Vec<String>)> {
    let mut lines = script.strip_prefix("#!")?.lines();
    let mut words: Vec<_> = lines.next()?.split_whitespace().map(String::from).collect();
    // pip and uv put a path that is long or has spaces on a second line, which a shell runs.
    if let Some(line) = lines.next().and_then(|line| line.strip_prefix("'''exec' ")) {
        words = shell_words::split(line.strip_suffix(r#" "$0" "$@""#)?).ok()?;
    }
    let mut words = words.into_iter().skip_while(|word| word.ends_with("/env") || word == "-S");
    let interpreter = PathBuf::from(words.next().filter(|word| !word.contains('$'))?);
    is_python(&interpreter).then(|| (interpreter, words.collect()))
}

/// Reads a shell script that only unsets variables and then becomes another program. Returns that
/// program, and the arguments that it gets before the script's own.
fn exec_line(script: &str, unset: &mut Vec<String>) -> Option<(PathBuf, Vec<String>)> {
    let mut rest = script;
    while !rest.trim_start().starts_with("exec ") {
        let line;
        (line, rest) = rest.split_once('\n')?;
        match shell_words::split(line).ok()?.as_slice() {
            [] => {}
            [verb, names @ ..] if verb == "unset" && !line.contains([';', '&', '|', '$']) => {
                unset.extend_from_slice(names);
            }
            _ => return None,
        }
    }
    // The line can hold a program of many lines, in quotes.
    match shell_words::split(rest).ok()?.as_slice() {
        [_, target, arguments @ .., own]
            if own == "$@" && target.starts_with('/') && !target.contains('$') =>
        {
            Some((target.into(), arguments.to_vec()))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_python_is_found_in_each_installers_script() {
        let python = |script| interpreter_of(script).map(|(path, options)| format!("{path:?} {options:?}"));
        assert_eq!(python("#!/v/bin/python3.11 -sP\nimport").unwrap(), r#""/v/bin/python3.11" ["-sP"]"#);
        assert_eq!(python("#!/usr/bin/env python3\n").unwrap(), r#""python3" []"#);
        let spaced = "#!/bin/sh\n'''exec' '/my v/bin/python' \"$0\" \"$@\"\n' '''\n";
        assert_eq!(python(spaced).unwrap(), r#""/my v/bin/python" []"#);
        assert_eq!(python("#!/bin/sh\nexec python\n"), None);
    }

    #[test]
    fn only_a_launcher_that_does_nothing_else_is_seen_through() {
        let folder = tempfile::tempdir().unwrap();
        let behind = |name: &str, script: &str| {
            let path = folder.path().join(name);
            std::fs::write(&path, script.replace("HERE", folder.path().to_str().unwrap())).unwrap();
            PythonStart::behind(&path).map(|it| (it.entry, it.options.join(" "), it.unset.join(" ")))
        };
        let pip = Entry::Script(folder.path().join("pip"));
        assert_eq!(behind("pip", "#!/v/bin/python\n").unwrap().0, pip);
        let older = "#!/usr/bin/env bash\n# it's a note\nunset PYTHONPATH\nexec \"HERE/pip\" \"$@\"\n";
        assert_eq!(behind("older", older), Some((pip, "".into(), "PYTHONPATH".into())));
        let later = "#!/bin/sh\nunset A\nunset B\nexec \"/v/bin/python\" \"/c/hermes\" \"$@\"\n";
        assert_eq!(
            behind("later", later),
            Some((Entry::Script("/c/hermes".into()), "".into(), "A B".into()))
        );
        behind(
            "inner",
            "#!/bin/sh\nexec /t/bin/python3 -I -c 'import os\n# $x\ngo('\"'\"'a'\"'\"')' \"$@\"\n",
        );
        let code = Entry::Code("import os\n# $x\ngo('a')".into());
        assert_eq!(
            behind("managed", "#!/bin/sh\nexec HERE/inner \"$@\"\n"),
            Some((code, "-I".into(), "".into()))
        );
        for wrapper in [
            "export A=1\nexec HERE/pip \"$@\"",
            "exec docker exec box hermes \"$@\"",
            "exec HERE/pip --yolo \"$@\"",
            "exec /v/bin/python /c/hermes --yolo \"$@\"",
            "exec HERE/wrapper \"$@\"",
        ] {
            assert_eq!(behind("wrapper", &format!("#!/bin/sh\n{wrapper}\n")), None, "{wrapper}");
        }
    }
}
