//! The process's surroundings, captured once by the caller.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

/// Environment variables, the working directory and the user's home folder.
#[derive(Clone)]
pub struct Environment {
    variables: HashMap<OsString, OsString>,
    cwd: PathBuf,
    user_home: Option<PathBuf>,
}

impl Environment {
    /// `user_home` is the user's own folder, for which `~` stands, and not a Hermes home.
    pub fn new(
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        cwd: PathBuf,
        user_home: Option<PathBuf>,
    ) -> Self {
        Self { variables: variables.into_iter().collect(), cwd, user_home }
    }

    /// A variable's value. A blank one counts as unset, as it does for Hermes.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        let value = self.variables.get(OsStr::new(name))?;
        (!value.as_encoded_bytes().trim_ascii().is_empty()).then_some(value)
    }

    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    pub(crate) fn in_folder(&self, cwd: PathBuf) -> Self {
        Self { cwd, ..self.clone() }
    }

    /// A program that runs with these variables alone.
    pub(crate) fn command(&self, program: &str) -> std::process::Command {
        let mut command = std::process::Command::new(program);
        command.env_clear().envs(&self.variables);
        command
    }

    pub fn user_home(&self) -> Option<&Path> {
        self.user_home.as_deref()
    }

    /// `path` from the root, with a leading `~` expanded. Links are left as they are.
    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        let whole = match (path.strip_prefix("~"), &self.user_home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.cwd.join(path),
        };
        whole.components().collect()
    }

    /// Like [`Self::absolute`], with each `..` worked out. Stored directories hold none, and the one asked
    /// for need not exist any more.
    pub fn as_stored(&self, path: impl AsRef<Path>) -> PathBuf {
        self.absolute(path).components().fold(PathBuf::new(), |mut plain, step| {
            if step == Component::ParentDir {
                plain.pop();
            } else {
                plain.push(step);
            }
            plain
        })
    }

    /// The git top level above the working directory, or else that directory.
    pub fn workspace(&self) -> &Path {
        self.cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&self.cwd)
    }
}

/// Variables hold keys, so they stay out of debug output.
impl std::fmt::Debug for Environment {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Environment").field("cwd", &self.cwd).finish_non_exhaustive()
    }
}
