//! Finding the Hermes program, and from there its Python and its code.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::launcher::{Entry, MOST_HOPS};
use super::{PythonStart, Source, launcher};
use crate::{Environment, Error, ErrorKind, Result, platform};

/// The `hermes` command, or a wrapper that stands in for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

    /// The release, where its code or its Python environment records one.
    pub fn version(&self) -> Option<String> {
        self.source().and_then(|source| source.version()).or_else(|| {
            self.places().iter().flat_map(|place| package_records(place)).find_map(|record| {
                let name = record.file_name()?.to_str()?.strip_suffix(".dist-info")?;
                Some(name.rsplit_once('-')?.1.to_owned())
            })
        })
    }

    /// The minor number of a release 0.N.
    pub(crate) fn release(&self) -> Option<u32> {
        self.version()?.strip_prefix("0.")?.split('.').next()?.parse().ok().filter(|minor| *minor > 0)
    }

    /// `None` for a wrapper that does anything of its own, such as entering a container.
    pub(crate) fn python_start(&self) -> Option<PythonStart> {
        PythonStart::behind(&self.path)
    }

    /// The Python that runs Hermes, where a script names it by path.
    pub(crate) fn python(&self) -> Option<PathBuf> {
        self.places().into_iter().find(|place| launcher::is_python(place) && place.is_file())
    }

    pub(crate) fn source(&self) -> Option<Source> {
        let places = self.places();
        let in_environment = |place: &PathBuf| {
            site_packages(place).find_map(|folder| Source::at(&folder)).or_else(|| {
                package_records(place).find_map(|record| Source::at(&editable_checkout(&record)?))
            })
        };
        // Python looks beside its script first, so a checkout wins over the packages. It holds the launcher
        // as `hermes`, `venv/bin/hermes` or `.hermes/bin/hermes`.
        let in_checkout = |place: &PathBuf| place.ancestors().take(4).find_map(Source::at);
        places.iter().find_map(in_checkout).or_else(|| places.iter().find_map(in_environment))
    }

    /// The text of the program and of the scripts that it names.
    pub(crate) fn scripts(&self) -> Vec<String> {
        self.places().iter().filter_map(|place| launcher::script_at(place)).collect()
    }

    /// The program, and the paths to Hermes and Python that its scripts name. These tell about a Hermes
    /// even behind a wrapper that cannot be followed exactly, such as that of Nix.
    fn places(&self) -> Vec<PathBuf> {
        let mut places = Vec::from_iter(self.path.canonicalize());
        if let Some(start) = self.python_start() {
            places.extend(match start.entry {
                Entry::Script(script) => script.canonicalize().ok().into_iter().collect(),
                Entry::Code(code) => paths_in(&code),
            });
            places.extend(Some(start.interpreter).filter(|python| python.is_absolute()));
            return places;
        }
        for at in 0..MOST_HOPS {
            let script = places.get(at).and_then(|place| launcher::script_at(place));
            let mut named = paths_in(&script.unwrap_or_default());
            named.retain(|path| path.is_file() && !places.contains(path));
            places.extend(named);
        }
        places
    }
}

/// The paths in a script that exist and may belong to Hermes.
fn paths_in(script: &str) -> Vec<PathBuf> {
    let lines =
        script.lines().map(|line| line.trim_start_matches("#!")).filter(|line| !line.starts_with('#'));
    let quoted = lines.flat_map(|line| line.split(['"', '\'']));
    let paths = quoted.flat_map(|piece| piece.split_whitespace().chain([piece])).map(Path::new);
    let is_likely = |path: &Path| {
        launcher::is_python(path)
            || path.file_name().is_some_and(|name| name.to_string_lossy().contains("hermes"))
            || Source::at(path).is_some()
    };
    paths.filter(|path| path.is_absolute() && is_likely(path) && path.exists()).map(Into::into).collect()
}

/// The folders of packages in the Python environment whose `bin` holds `program`.
fn site_packages(program: &Path) -> impl Iterator<Item = PathBuf> {
    let libraries =
        program.ancestors().nth(2).and_then(|environment| fs::read_dir(environment.join("lib")).ok());
    let is_pythons = |library: &fs::DirEntry| launcher::is_python(&library.path());
    libraries.into_iter().flatten().flatten().filter(is_pythons).map(|it| it.path().join("site-packages"))
}

/// The `.dist-info` folders of Hermes in that environment.
fn package_records(program: &Path) -> impl Iterator<Item = PathBuf> {
    let entries =
        site_packages(program).flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten());
    let is_record = |name: &str| name.starts_with("hermes_agent") && name.ends_with(".dist-info");
    entries.filter(move |entry| entry.file_name().to_str().is_some_and(is_record)).map(|entry| entry.path())
}

/// Where `pip install -e` found the code.
fn editable_checkout(record: &Path) -> Option<PathBuf> {
    let origin: serde_json::Value =
        serde_json::from_slice(&fs::read(record.join("direct_url.json")).ok()?).ok()?;
    let path = percent_encoding::percent_decode_str(origin["url"].as_str()?.strip_prefix("file://")?);
    Some(path.decode_utf8().ok()?.into_owned().into())
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && platform::files::is_executable(path)
}
