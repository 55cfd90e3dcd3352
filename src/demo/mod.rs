//! A temporary home with a real store of invented conversations, on which the ordinary code then runs.

mod cron;
mod script;
mod write;

use std::path::Path;

use crate::action::Flag;
use crate::store::{Scratch, Writer};
use crate::{Clock, Environment, Error, Home, OnPath, Result, WaitPolicy, action, config, store};

const DEFAULT_PROFILE: &str = include_str!("../../assets/demo/default.yaml");
const LAB_PROFILE: &str = include_str!("../../assets/demo/lab.yaml");

/// Dropping it removes the home.
#[derive(Debug)]
pub struct Demo {
    folder: Scratch,
    home: Home,
}

impl Demo {
    /// The conversations reach back a few months from the clock's present.
    pub fn build(environment: &Environment, clock: &Clock) -> Result<Self> {
        let folder = Scratch::new(&std::env::temp_dir(), "petasos-demo-")?;
        let home = Home::at(&folder.path().join("hermes"), environment);
        let lab = Home::at(&home.path().join("profiles/lab"), environment);
        for (home, script) in [(&home, DEFAULT_PROFILE), (&lab, LAB_PROFILE)] {
            fill(home, script, folder.path(), clock)?;
        }
        Ok(Self { folder, home })
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// All that the demo has made lies in here.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}

fn fill(home: &Home, script: &str, workspaces: &Path, clock: &Clock) -> Result<()> {
    let stories: Vec<script::Story> = serde_saphyr::from_str(script)
        .map_err(|error| Error::damaged("cannot read the demo's conversations").because(error))?;
    store::create(home, &WaitPolicy::default())?;
    // Some of the conversations are old enough for a Hermes to delete them.
    let settings = home.path().join(config::FILE_NAME);
    std::fs::write(&settings, "sessions:\n  auto_prune: false\n").on_path("write", &settings)?;
    let writer = Writer::new(home.clone(), WaitPolicy::default(), clock.clone());
    let runs = write::runs(&stories, clock)?;
    cron::write(home, &runs, clock)?;
    let pinned = writer.transaction(|transaction| write::insert(transaction, &runs, workspaces, clock))?;
    action::set_flag(&writer, &pinned, Flag::Pinned(true), None, &mut |_| ()).map(drop)
}
