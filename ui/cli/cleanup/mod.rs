//! The cleanup commands.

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
