use crate::{Clock, Environment, Home, Result};
use std::path::Path;
pub struct Demo {
    home: Home,
}
impl Demo {
    pub fn build(_: &Environment, _: &Clock) -> Result<Self> {
        Err(crate::Error::usage("no demo"))
    }
    pub fn home(&self) -> &Home {
        &self.home
    }
    pub fn folder(&self) -> &Path {
        self.home.path()
    }
}
