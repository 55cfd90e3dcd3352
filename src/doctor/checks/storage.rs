//! Whether Hermes could keep its search indexes in far less space.

use super::space::size;
use crate::doctor::Finding;
use crate::query::OPTIMIZE_STORAGE;
use crate::query::index_saving::index_saving;
use crate::store::Reader;

pub(in crate::doctor) fn check(reader: &Reader) -> Option<Finding> {
    let bytes = reader.read(index_saving).ok()??;
    Some(
        Finding::info("storage", format!("the store could be about {} smaller", size(bytes)))
            .because("its search indexes have the older layout, with two more copies of every message")
            .with_hint(format!("stop Hermes, and run `{}`", reader.home().hermes_command(OPTIMIZE_STORAGE))),
    )
}
