//! The turn commands.

use petasos::Result;

use super::context::Context;
use super::report::Exit;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _: &Context) -> Result<Exit> {
        match self {}
    }
}

#[derive(clap::Args)]
pub struct TurnArgs {}

impl TurnArgs {
    pub fn is_oneshot(&self) -> bool {
        false
    }

    pub fn run(self, _: &Context) -> Result<Exit> {
        Err(petasos::Error::usage("there is no prompt"))
    }
}
