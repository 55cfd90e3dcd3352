//! What must be done before petasos starts a chat in Hermes, and after it has ended.

use std::time::Duration;

use super::ask::ask;
use super::{Launch, wal_trial};
use crate::action::cleanup;
use crate::config::Overrides;
use crate::query::expiry;
use crate::store::{Feature, Pins, ReadTransaction, Writer, create, network};
use crate::{Error, ErrorKind, Home, Result};

/// The exit code of Hermes' parser for a command that it does not have.
const NO_SUCH_COMMAND: i32 = 2;

/// Makes sure that the Hermes of `launch`, run with `overrides`, can use the store and will not delete a
/// pinned conversation. It fails as [`check_wal_support`](super::check_wal_support) does.
pub fn prepare(launch: &Launch, overrides: &Overrides, writer: &Writer) -> Result<()> {
    create::check_no_stranded_log(writer.home())?;
    writer.check_may_write()?;
    let fault = wal_trial::tolerated_fault(launch, overrides, writer.reader())?;
    if fault.is_some() && writer.reader().location().is_some_and(|store| store.bytes() > 0) {
        // Hermes never leaves WAL mode by itself. Under such a fault, any write of ours does.
        writer.transaction(|_| Ok(()))?;
    }
    cleanup::settle(writer, &[], &mut |_| ())?;
    secure_pins(launch, writer)
}

/// Calls `run`, which starts a Hermes on `home` and waits for it. On a network file system, this then closes the
/// store if Hermes left it open, which would otherwise count as a sign of another machine.
pub fn run_and_close<T>(home: &Home, run: impl FnOnce() -> T) -> T {
    network::around_own_hermes(&home.store_path(), run)
}

/// A chat of Hermes 0.21 or later upgrades the store and prunes it in one go, before our own pins could enter
/// the new column. `hermes sessions pin` makes the same upgrade, and prunes nothing.
pub(crate) fn secure_pins(launch: &Launch, writer: &Writer) -> Result<()> {
    let reader = writer.reader();
    let outside_the_store = |db: &ReadTransaction| match db.schema.has(Feature::Pins) {
        true => Ok(None),
        false => Ok(Pins::read(db.home)?.present_in(db)?.pop()),
    };
    let knows_pins = launch.program.source().map(|source| source.knows_pins());
    if knows_pins == Some(false) {
        return Ok(());
    }
    // Whatever is wrong with the store is for Hermes, or the turn, to report.
    if reader.read(Pins::not_passed_on).is_ok_and(|ids| !ids.is_empty()) {
        writer.transaction(|it| Pins::set_column(it, &Pins::not_passed_on(it)?))?;
    }
    if !Pins::path(writer.home()).exists() {
        return Ok(());
    }
    if let Some(id) = reader.read(outside_the_store)? {
        let command = launch.command_with(["sessions", "pin", "--", &id]);
        let go_on = || reader.wait_policy().cancel.check();
        let answer = run_and_close(writer.home(), || ask(launch, command, Duration::MAX, go_on))?;
        let has_no_pins = knows_pins.is_none() && matches!(answer.code, Some(0 | NO_SUCH_COMMAND));
        if !has_no_pins && reader.read(outside_the_store)?.is_some() {
            return Err(Error::new(
                ErrorKind::NeedsMigration,
                "Hermes could delete pinned conversations if it started now",
            )
            .because("`hermes sessions pin` did not upgrade the store")
            .because(answer.last_line())
            .with_hint(format!(
                "run `{}`, start Hermes once by itself, and try again",
                expiry::stop_command(writer.home())
            )));
        }
    }
    writer.hand_over_pins()
}
