//! Keeping what petasos writes for the user off every database.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::Location;
use crate::platform::files::Identity;
use crate::{Error, Home, Result};

/// The system gives up on a path after this many links.
const MOST_LINKS: u32 = 40;
/// How SQLite's and Hermes' names for databases end.
const DATABASE_ENDINGS: [&str; 3] = [".db", ".sqlite", ".sqlite3"];
const SIDECAR_ENDINGS: [&str; 3] = ["-wal", "-shm", "-journal"];

/// Refuses an output that would land on a database of any profile, or on one of its side files, whether that
/// exists yet or not. Links and hard links are seen through. This opens no file.
pub fn check_output_path(home: &Home, path: &Path) -> Result<()> {
    let resolved = |path: &Path| destination(path, &mut { MOST_LINKS });
    let output = resolved(&home.install().environment.absolute(path));
    let output_identity = Identity::at(&output);
    let is_hit = |file: &Path| {
        output.starts_with(file) || output_identity.is_some() && Identity::at(file) == output_identity
    };
    for database in databases(home, &output) {
        let places = [Location::of(database.clone()), Location::of(resolved(&database))];
        if places.iter().flat_map(Location::all).any(|file| is_hit(&resolved(file))) {
            return Err(Error::usage(format!("cannot write to {}", path.display()))
                .because(format!("that would destroy the database {}", database.display()))
                .with_hint("name another file"));
        }
    }
    Ok(())
}

fn databases(home: &Home, output: &Path) -> Vec<PathBuf> {
    let mut homes = home.profiles().unwrap_or_default();
    homes.extend([home.clone(), home.without_backup()]);
    homes.extend(homes.iter().map(Home::kept).collect::<Vec<_>>());
    let mut databases: Vec<_> = homes.iter().map(Home::store_path).collect();
    databases.push(home.root().join("kanban.db"));
    databases.extend(home.kanban_databases(&home.install().environment));
    // Hermes' plugins, other homes, backups and the trash have databases that only their names show.
    let name = output.file_name().unwrap_or_default().to_string_lossy();
    let stem = SIDECAR_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    let named = output.with_file_name(stem);
    if DATABASE_ENDINGS.iter().any(|ending| stem.ends_with(ending)) && named.is_file() {
        databases.push(named);
    }
    databases
}

/// Where a write to an absolute path would land. Unlike `canonicalize`, this needs nothing to exist.
fn destination(path: &Path, links_left: &mut u32) -> PathBuf {
    let mut reached = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            reached.pop();
            continue;
        }
        let next = reached.join(part);
        reached = match fs::read_link(&next) {
            Ok(target) if *links_left > 0 => {
                *links_left -= 1;
                destination(&reached.join(target), links_left)
            }
            _ => next,
        };
    }
    reached
}
