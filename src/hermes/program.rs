//! Finding the Hermes program. It is never run for that, since any run writes into a home.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use crate::{Environment, Error, ErrorKind, Result};

/// Enough for a script's first lines.
const HEAD_BYTES: u64 = 4096;

/// The `hermes` command, or a wrapper that stands in for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    path: PathBuf,
}

/// A Hermes that is a Python script, with all it takes to start that script as the system would.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PythonScript {
    pub(crate) path: PathBuf,
    pub(crate) interpreter: PathBuf,
    pub(crate) options: Vec<String>,
    /// The variables that a launcher in front of the script removes.
    pub(crate) unset: Vec<String>,
}

impl Program {
    /// `named`, else `PETASOS_HERMES`, else `hermes`. A name with no slash is looked for on `PATH`.
    pub fn find(named: Option<&Path>, environment: &Environment) -> Result<Self> {
        let name =
            named.map(Path::as_os_str).or(environment.get("PETASOS_HERMES")).unwrap_or(OsStr::new("hermes"));
        let found = if name.as_encoded_bytes().contains(&b'/') {
            let path = environment.absolute(name);
            let problem = if path.exists() { "is not a program that can be run" } else { "does not exist" };
            Some(path.clone())
                .filter(|path| is_executable(path))
                .ok_or(format!("{} {problem}", path.display()))
        } else {
            std::env::split_paths(environment.get("PATH").unwrap_or_default())
                .map(|folder| environment.absolute(folder.join(name)))
                .find(|path| is_executable(path))
                .ok_or(format!("there is no `{}` on PATH", name.display()))
        };
        found.map(|path| Self { path }).map_err(|cause| {
            Error::new(ErrorKind::HermesMissing, "Hermes was not found")
                .because(cause)
                .with_hint("install it with `pip install hermes-agent`, or name it with --hermes PATH")
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The release, where the program lies in a Python environment that records one.
    pub fn version(&self) -> Option<String> {
        let script = self.path.canonicalize().ok()?;
        [Some(script), self.python()].into_iter().flatten().find_map(|program| {
            let mut libraries = fs::read_dir(program.parent()?.parent()?.join("lib")).ok()?.flatten();
            libraries.find_map(|library| {
                fs::read_dir(library.path().join("site-packages")).ok()?.flatten().find_map(|package| {
                    let name = package.file_name().into_string().ok()?;
                    Some(name.strip_prefix("hermes_agent-")?.strip_suffix(".dist-info")?.to_owned())
                })
            })
        })
    }

    /// Whether it is known to be release `major.minor` or a later one.
    pub(crate) fn is_at_least(&self, major: u32, minor: u32) -> bool {
        self.version().is_some_and(|version| {
            let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
            (numbers.next(), numbers.next()) >= (Some(major), Some(minor))
        })
    }

    /// The Python that runs Hermes, where its script names one by path.
    pub(crate) fn python(&self) -> Option<PathBuf> {
        self.python_script().map(|script| script.interpreter).filter(|path| path.is_absolute())
    }

    /// `None` for a wrapper that does anything of its own, such as entering a container.
    pub(crate) fn python_script(&self) -> Option<PythonScript> {
        script_at(&self.path).or_else(|| {
            let (target, unset) = launcher_target(&start_of(&self.path)?)?;
            Some(PythonScript { unset, ..script_at(&target)? })
        })
    }
}

fn start_of(path: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(path).ok()?.take(HEAD_BYTES).read_to_end(&mut start).ok()?;
    Some(String::from_utf8_lossy(&start).into_owned())
}

fn script_at(path: &Path) -> Option<PythonScript> {
    let (interpreter, options) = interpreter_of(&start_of(path)?)?;
    Some(PythonScript { path: path.to_owned(), interpreter, options, unset: Vec::new() })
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
    interpreter.file_name()?.to_str()?.starts_with("python").then(|| (interpreter, words.collect()))
}

/// Reads a shell script that only unsets variables and then becomes another program, as the one from
/// Hermes' installer does.
fn launcher_target(script: &str) -> Option<(PathBuf, Vec<String>)> {
    let mut unset = Vec::new();
    for line in script.strip_prefix("#!")?.lines().skip(1) {
        match shell_words::split(line).ok()?.as_slice() {
            [] => {}
            [verb, names @ ..] if verb == "unset" && !line.contains([';', '&', '|', '$']) => {
                unset.extend_from_slice(names);
            }
            [verb, target, rest] if verb == "exec" && rest == "$@" && target.starts_with('/') => {
                return Some((target.into(), unset));
            }
            _ => return None,
        }
    }
    None
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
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
        let plain = "#!/usr/bin/env bash\n# note\nunset PYTHONPATH\nexec \"/v/bin/hermes\" \"$@\"\n";
        assert_eq!(launcher_target(plain), Some(("/v/bin/hermes".into(), vec!["PYTHONPATH".into()])));
        assert_eq!(launcher_target("#!/bin/sh\nexport A=1\nexec /v/bin/hermes \"$@\"\n"), None);
        assert_eq!(launcher_target("#!/bin/sh\nexec docker exec box hermes \"$@\"\n"), None);
    }
}
