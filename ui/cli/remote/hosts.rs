//! `hosts`.

use petasos::Result;
use petasos::service::Capability;
use serde_json::json;

use super::{Choice, connect_all};
use crate::cli::args::Global;
use crate::cli::table::{Fit, Table};
use crate::cli::{Context, Exit, output, report};

pub fn run(context: &Context) -> Result<Exit> {
    let options = Global {
        all_hosts: context.options.all_hosts || context.options.host.is_empty(),
        ..context.options.clone()
    };
    let hosts = Choice::of(&options, &context.hosts)?.hosts;
    let machines = context.waiting_for("connecting", || connect_all(&hosts, &context.cancel));
    context.cancel.check()?;
    let (mut table, mut rows) = (Table::default(), Vec::new());
    let mut failures: Vec<_> = machines.iter().filter_map(|it| it.as_ref().err().cloned()).collect();
    let last_failure = failures.pop().map(|it| it.context("not every host answers"));
    failures.iter().for_each(report::warn);
    for (host, machine) in hosts.iter().zip(&machines) {
        host.news().iter().for_each(report::warn);
        let (error, machine) = (machine.as_ref().err(), machine.as_ref().ok());
        let profiles: Vec<_> =
            machine.iter().flat_map(|it| it.profiles.iter()).map(|it| it.name.as_str()).collect();
        let (version, home) =
            (machine.map(|it| it.version.clone()), machine.map(|it| it.current.home.display().to_string()));
        let read_only = machine.map(|it| !it.current.capabilities.contains(&Capability::Change));
        let state = read_only.map_or("failed", |read_only| if read_only { "read-only" } else { "ok" });
        rows.push(json!({
            "name": host.name(), "command": host.command(), "reachable": error.is_none(), "read_only": read_only,
            "version": version, "home": home, "profiles": profiles, "error": error,
        }));
        table.add([
            ("Host", Fit::Whole, host.name().to_owned()),
            ("State", Fit::Whole, state.into()),
            ("Version", Fit::Optional, version.unwrap_or_default()),
            ("Profiles", Fit::Cut, profiles.join(", ")),
            ("Home", Fit::Optional, home.unwrap_or_default()),
            ("Reached by", Fit::Optional, host.command()),
        ]);
    }
    match rows.is_empty() {
        _ if options.json => output::json(&rows)?,
        true => report::note(
            "There are no hosts in the settings. Add [hosts.NAME] with `petasos settings --edit`, or try one with `petasos hosts --host NAME`.",
        ),
        false => table.print(context.colour())?,
    }
    Ok(report::exit_with(last_failure))
}
