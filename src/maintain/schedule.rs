//! Running `maintain` every day: through a systemd user timer, a launchd agent or a line in the crontab.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::action::last_maintenance::Lock;
use crate::platform::files::User;
use crate::store::Writer;
use crate::{Environment, Error, ErrorKind, Home, OnPath, Result, files};

/// The variables by which a run finds the same settings.
const PASSED_ON: [&str; 2] = ["PETASOS_SETTINGS", "XDG_CONFIG_HOME"];
const HOUR: u8 = 3;
const MINUTE: u8 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    Systemd,
    Launchd,
    Cron,
}

/// All that an installation writes and runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    pub scheduler: Scheduler,
    /// Each with its text.
    pub files: Vec<(PathBuf, String)>,
    pub crontab_line: Option<String>,
    pub commands: Vec<Vec<String>>,
}

/// The names and places of one root's schedule.
struct Places<'a> {
    environment: &'a Environment,
    name: String,
    units: PathBuf,
    agent: PathBuf,
}

impl<'a> Places<'a> {
    fn of(home: &'a Home) -> Result<Self> {
        let environment = &home.install().environment;
        let user = environment.user_home().ok_or_else(|| {
            Error::not_found("cannot find the folder for a schedule").because("this user has no home folder")
        })?;
        let digest = format!("-{:.8x}", Sha256::digest(home.root().as_os_str().as_encoded_bytes()));
        let name =
            format!("petasos-maintain{}", if home.root() == user.join(".hermes") { "" } else { &digest });
        let config = environment.get("XDG_CONFIG_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
        let units = config.unwrap_or(user.join(".config")).join("systemd/user");
        Ok(Self { environment, units, agent: user.join(format!("Library/LaunchAgents/{name}.plist")), name })
    }

    fn unit(&self, kind: &str) -> PathBuf {
        self.units.join(format!("{}.{kind}", self.name))
    }

    fn cron_mark(&self) -> String {
        format!(" # {}", self.name)
    }

    fn try_run(&self, words: &[impl AsRef<str>], input: &str) -> std::io::Result<Output> {
        let mut command = self.environment.command(words[0].as_ref());
        command.args(words[1..].iter().map(AsRef::as_ref)).env("LC_ALL", "C");
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // One that ends without reading says why itself.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
        child.wait_with_output()
    }

    fn run(&self, words: &[impl AsRef<str>], input: &str) -> Result<()> {
        let message = format!("`{}` failed", shell_words::join(words));
        let output = self.try_run(words, input).map_err(|error| Error::io(&message, &error))?;
        let failure =
            || Error::new(ErrorKind::Io, message).because(String::from_utf8_lossy(&output.stderr).trim());
        output.status.success().then_some(()).ok_or_else(failure)
    }

    /// `None` where there is no `crontab` command. One that cannot be read must never be replaced.
    fn crontab(&self) -> Result<Option<String>> {
        let Ok(output) = self.try_run(&["crontab", "-l"], "") else { return Ok(None) };
        let complaint = String::from_utf8_lossy(&output.stderr);
        let refusal = Error::new(ErrorKind::Io, "cannot read the crontab");
        match String::from_utf8(output.stdout) {
            Ok(text) if output.status.success() => Ok(Some(text)),
            Ok(_) if complaint.contains("no crontab") || complaint.contains("No such file") => {
                Ok(Some(String::new()))
            }
            Ok(_) => Err(refusal.because(complaint.trim())),
            Err(error) => Err(refusal.because(error)),
        }
    }

    /// Puts `line` in the place of ours, and returns whether ours was there.
    fn set_cron_line(&self, line: Option<&str>) -> Result<bool> {
        let (old, mark) = (self.crontab()?.unwrap_or_default(), self.cron_mark());
        let (ours, others): (Vec<_>, Vec<_>) =
            old.split_terminator('\n').partition(|line| line.ends_with(&mark));
        if line.is_some() || !ours.is_empty() {
            self.run(
                &["crontab", "-"],
                &others.into_iter().chain(line).map(|line| format!("{line}\n")).collect::<String>(),
            )?;
        }
        Ok(!ours.is_empty())
    }

    /// Removes the schedules of every kind but `except`, and names what was removed.
    fn remove(&self, except: Option<Scheduler>) -> Result<Vec<String>> {
        let (mut files, mut removed) = (Vec::new(), Vec::new());
        // With no manager running there is nothing to stop, and the files alone decide what starts next time.
        if except != Some(Scheduler::Systemd) && self.unit("timer").exists() {
            let _ =
                self.run(&["systemctl", "--user", "disable", "--now", &format!("{}.timer", self.name)], "");
            files.extend([
                self.unit("timer"),
                self.unit("service"),
                self.units.join(format!("timers.target.wants/{}.timer", self.name)),
            ]);
        }
        if self.agent.exists() {
            let _ =
                self.run(&["launchctl", "bootout", &format!("gui/{}/{}", User::current().0, self.name)], "");
            files.push(self.agent.clone());
        }
        for file in files {
            if files::if_present(fs::remove_file(&file)).on_path("remove", &file)?.is_some() {
                removed.push(file.display().to_string());
            }
        }
        if except != Some(Scheduler::Cron) && self.crontab().is_ok() && self.set_cron_line(None)? {
            removed.push("the line in the crontab".into());
        }
        Ok(removed)
    }
}

/// `program` is this binary. The schedule is for every profile under the home's root.
pub(crate) fn plan_schedule(home: &Home, program: &Path) -> Result<Schedule> {
    let places = Places::of(home)?;
    let (name, words) = (&places.name, command_line(home, program)?);
    let (mut files, mut crontab_line, mut commands) = (Vec::new(), None, Vec::new());
    let mut run = |words: &[&str]| commands.push(words.iter().map(|it| (*it).to_owned()).collect());
    let scheduler = if std::env::consts::OS == "macos" {
        files.push((places.agent.clone(), launchd_agent(name, &words)));
        run(&[
            "launchctl",
            "bootstrap",
            &format!("gui/{}", User::current().0),
            &places.agent.to_string_lossy(),
        ]);
        Scheduler::Launchd
    } else if places.run(&["systemctl", "--user", "show-environment"], "").is_ok() {
        files.extend([
            (places.unit("service"), systemd_service(&words)),
            (places.unit("timer"), systemd_timer()),
        ]);
        run(&["systemctl", "--user", "daemon-reload"]);
        run(&["systemctl", "--user", "enable", "--now", &format!("{name}.timer")]);
        Scheduler::Systemd
    } else if places.crontab()?.is_some() {
        // Cron takes a bare % for a line break, and the shell must not see the backslash inside quotes.
        let quoted =
            words.iter().map(|word| word.split('%').map(shell_words::quote).collect::<Vec<_>>().join("\\%"));
        crontab_line = Some(format!(
            "{MINUTE} {HOUR} * * * {} >/dev/null{}",
            quoted.collect::<Vec<_>>().join(" "),
            places.cron_mark()
        ));
        Scheduler::Cron
    } else {
        return Err(Error::unsupported("this machine has nothing that could run a schedule")
            .because("there is no systemd user manager, and no crontab command")
            .with_hint(format!(
                "install cron, or have another scheduler run `{}`",
                shell_words::join(&words)
            )));
    };
    Ok(Schedule { scheduler, files, crontab_line, commands })
}

/// The schedule is made anew here, so that no request can bring commands of its own.
pub(crate) fn install(writer: &Writer, program: &Path) -> Result<Schedule> {
    let (home, places) = (writer.home().with_profile("default")?, Places::of(writer.home())?);
    let schedule = plan_schedule(&home, program)?;
    let lock = Lock::take(&home, writer.reader().wait_policy())?;
    places.remove(Some(schedule.scheduler))?;
    for (path, text) in &schedule.files {
        fs::create_dir_all(files::folder_of(path)).on_path("create", files::folder_of(path))?;
        files::replace(path, text.as_bytes())?;
    }
    if let Some(line) = &schedule.crontab_line {
        places.set_cron_line(Some(line))?;
    }
    let started = schedule.commands.iter().try_for_each(|words| places.run(words, ""));
    started.inspect_err(|_| drop(places.remove(None)))?;
    lock.note(|record| record.scheduled_at = Some(writer.clock().now())).map(|()| schedule)
}

/// Returns what was removed.
pub(crate) fn uninstall(writer: &Writer) -> Result<Vec<String>> {
    let (home, places) = (writer.home().with_profile("default")?, Places::of(writer.home())?);
    let removed = places.remove(None)?;
    if removed.is_empty() {
        places.crontab()?;
    }
    if home.own_path("maintenance.json").exists() {
        Lock::take(&home, writer.reader().wait_policy())?.note(|record| record.scheduled_at = None)?;
    }
    Ok(removed)
}

fn command_line(home: &Home, program: &Path) -> Result<Vec<String>> {
    let environment = &home.install().environment;
    let text = |path: &Path| {
        let refusal = || {
            Error::unsupported(format!("the path {path:?} cannot be used in a schedule"))
                .because("it has a control character, or is not UTF-8")
        };
        path.to_str().filter(|it| !it.contains(char::is_control)).map(str::to_owned).ok_or_else(refusal)
    };
    let mut words = Vec::new();
    for (name, path) in PASSED_ON.iter().filter_map(|name| Some((name, environment.get(name)?))) {
        words.push(format!("{name}={}", text(&environment.absolute(path))?));
    }
    if !words.is_empty() {
        words.insert(0, "/usr/bin/env".into());
    }
    words.extend([text(program)?, "maintain".into(), "--home".into(), text(home.root())?]);
    Ok(words)
}

fn systemd_service(words: &[String]) -> String {
    let quote = |word: &String| {
        format!(
            "\"{}\"",
            word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%").replace('$', "$$")
        )
    };
    let command = words.iter().map(quote).collect::<Vec<_>>().join(" ");
    format!(
        "[Unit]\nDescription=Keep and tidy Hermes' conversations\n\n[Service]\nType=oneshot\nNice=10\nExecStart={command}\n"
    )
}

fn systemd_timer() -> String {
    format!(
        "[Unit]\nDescription=Run petasos maintain every day\n\n[Timer]\nOnCalendar=*-*-* {HOUR:02}:{MINUTE}:00\nPersistent=true\n\n[Install]\nWantedBy=timers.target\n"
    )
}

fn launchd_agent(name: &str, words: &[String]) -> String {
    let strings: String = words
        .iter()
        .map(|word| {
            format!(
                "    <string>{}</string>\n",
                word.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
            )
        })
        .collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>{name}</string>
  <key>ProgramArguments</key>
  <array>
{strings}  </array>
  <key>StartCalendarInterval</key>
  <dict><key>Hour</key><integer>{HOUR}</integer><key>Minute</key><integer>{MINUTE}</integer></dict>
  <key>ProcessType</key><string>Background</string>
</dict>
</plist>
"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_one_word_of_text() {
        let words = ["/bin/a b".to_owned(), r#"50% $HOME "x" \ <&>"#.to_owned()];
        assert!(
            systemd_service(&words).ends_with("ExecStart=\"/bin/a b\" \"50%% $$HOME \\\"x\\\" \\\\ <&>\"\n")
        );
        assert!(launchd_agent("name", &words).contains(r#"<string>50% $HOME "x" \ &lt;&amp;&gt;</string>"#));
    }
}
