//! Each `[hosts.NAME]`: another machine, and the way to it.

use std::time::Duration;

use petasos::service::remote::{HostSettings, Route};

use super::document::quoted;
use super::parse::stray;
use super::{Mistake, Setting};
use crate::hosts::LOCAL;

const NAMES: [&str; 8] = ["ssh", "command", "terminal", "program", "home", "profile", "hermes", "timeout"];

pub fn host(section: Setting) -> Result<HostSettings, Mistake> {
    let name = section.name;
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if !is_plain || [LOCAL, "all"].contains(&name) {
        let hint = "use letters, digits, - and _, and neither local nor all; ssh = \"…\" takes the address";
        return Err(section.mistake(format!("a host cannot have the name {}", quoted(name)), hint));
    }
    let hint = format!("write [hosts.{name}] on a line of its own, with settings such as ssh = \"…\" below");
    let settings = section.section().map_err(|mistake| Mistake { hint, ..mistake })?;
    let (mut host, mut routes, mut terminal) =
        (HostSettings::new(name, Route::Ssh(name.into())), Vec::new(), None);
    for setting in settings {
        match setting.name {
            "ssh" => routes.push(Route::ssh(setting.text()?.trim()).map_err(|error| {
                setting.mistake(
                    error.message(),
                    "write USER@HOST or ssh://USER@HOST:PORT; options belong in ~/.ssh/config",
                )
            })?),
            "command" => {
                routes.push(Route::Command { words: setting.words("docker exec -i hermes")?, terminal: None })
            }
            "terminal" => terminal = Some(setting.words("docker exec -it hermes")?),
            "program" => host.program = Some(setting.text()?.into()),
            "home" => host.open.home = Some(setting.text()?.into()),
            "profile" => host.open.profile = Some(setting.text()?.into()),
            "hermes" => host.open.hermes = Some(setting.text()?.into()),
            "timeout" => {
                let seconds = setting.value.as_integer().and_then(|it| it.as_str().parse().ok());
                let seconds = seconds.filter(|it| (1..=3_600).contains(it));
                let wrong = || setting.mistake("`timeout` must be 1 to 3600 seconds", "write timeout = 30");
                host.timeout = seconds.map(Duration::from_secs).ok_or_else(wrong)?;
            }
            _ => return Err(stray(setting, "setting of a host", &NAMES)),
        }
    }
    let route = match (routes.pop(), terminal) {
        _ if !routes.is_empty() => {
            return Err(section.mistake(format!("{name} has both `ssh` and `command`"), "leave one out"));
        }
        (Some(Route::Command { words, .. }), terminal) => Route::Command { words, terminal },
        (_, Some(_)) => {
            return Err(section.mistake(
                "`terminal` needs `command`",
                "leave it out, since ssh gives a terminal by itself",
            ));
        }
        (route, None) => route.unwrap_or(host.route),
    };
    Ok(HostSettings { route, ..host })
}
