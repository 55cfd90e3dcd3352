//! Finding the Hermes program. It is never run for that, since any run writes into a home.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use crate::{Environment, Error, ErrorKind, Result};

/// The `hermes` command, or a wrapper that stands in for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    path: PathBuf,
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

    /// The interpreter that the script's first line names, if that is a Python.
    pub(crate) fn python(&self) -> Option<PathBuf> {
        let mut start = Vec::new();
        File::open(&self.path).ok()?.take(1024).read_to_end(&mut start).ok()?;
        let start = String::from_utf8_lossy(&start);
        let interpreter = Path::new(start.strip_prefix("#!")?.split_whitespace().next()?);
        interpreter.file_name()?.to_str()?.starts_with("python").then(|| interpreter.to_owned())
    }
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}
