//! How a Hermes home carries out each action.

use std::io::Write;

use super::{answer, chat, doctor, environment, removal};
use crate::action::{Destination, cleanup, import};
use crate::platform::files::{self, User};
use crate::service::actions::{Any as Action, AnyAnswer as A};
use crate::service::{Call, Event};
use crate::store::{JournalMode, Writer};
use crate::turn::Target;
use crate::{OnPath, Result, action, store, turn};

pub(super) fn perform(writer: &Writer, action: Action, call: &mut Call) -> Result<A> {
    let (reader, home, environment) = (writer.reader(), writer.home(), environment(writer.reader()));
    let progress = &mut |step| (call.tell)(Event::Progress(step));
    Ok(match action {
        Action::SetTitle(it) => A::SetTitle(action::set_title(writer, &it.id, &it.title)?),
        Action::Branch(it) => A::Branch(action::branch(writer, &it.id, it.at, it.title.as_deref())?),
        Action::SetFlag(it) => {
            A::SetFlag(action::set_flag(writer, &it.ids, it.flag, it.still.as_ref(), progress)?)
        }
        Action::Revert(it) => A::Revert(it.reversal.revert(writer)?),
        Action::Settle(it) => A::Settle(removal::settle(writer, &it.choice, progress)?),
        Action::Remove(it) => A::Remove(cleanup::remove(writer, &it.plan, it.disposal, progress)?),
        Action::Move(it) => A::Move(removal::move_to(writer, &it.plan, &it.to, progress)?),
        Action::ExportAndDelete(it) => A::ExportAndDelete(removal::export_and_delete(writer, it, progress)?),
        Action::Undo(it) => A::Undo(cleanup::undo(writer, it.name.as_deref(), progress)?),
        Action::EmptyTrash(it) => A::EmptyTrash(cleanup::empty_trash(writer, &it.ids, progress)?),
        Action::Import(it) => {
            let parsed = answer::parse(it.files, call)?;
            A::Import(import::import(writer, &parsed, &mut |step| (call.tell)(Event::Progress(step)))?)
        }
        Action::BeginResume(it) => A::BeginResume(chat::begin_resume(writer, it.resume)?),
        Action::BeginConversation(it) => A::BeginConversation(chat::begin_new(writer, it.title.as_deref())?),
        Action::BeginLaunch(it) => A::BeginLaunch(chat::begin_launch(writer, it)?),
        Action::RunChat(it) => A::RunChat(it.chat.run(writer, call.terminal)),
        Action::AbandonChat(it) => A::AbandonChat(it.chat.abandon(writer)?),
        Action::RunTurn(it) => {
            A::RunTurn(turn::run(writer, environment, &it.request, &mut |event| match event {
                turn::Event::Progress(step) => (call.tell)(Event::Progress(step)),
                turn::Event::Warning(warning) => (call.tell)(Event::Warning(warning.clone())),
                turn::Event::Text(piece) => (call.tell)(Event::Text(piece.into())),
                turn::Event::Started { session_id, created: true } if it.request.target != Target::New => {
                    (call.tell)(Event::Created(session_id.into()))
                }
                turn::Event::Started { .. } => {}
            })?)
        }
        Action::Optimize(it) => A::Optimize(cleanup::optimize(writer, environment, it.force, progress)?),
        Action::Repair(it) => A::Repair(doctor(reader).repair(&it.plan, it.force, progress)?),
        Action::Backup(it) => A::Backup(doctor(reader).backup(it.file.as_deref(), progress)?),
        Action::BackupAndThin(it) => A::BackupAndThin(doctor(reader).backup_and_thin(it.retain, progress)?),
        Action::Scrub(it) => {
            let homes = if it.all_profiles { home.profiles()? } else { vec![home.clone()] };
            let writers: Vec<_> =
                homes.into_iter().map(|home| super::writer(&reader.of_home(home))).collect();
            A::Scrub(crate::secrets::scrub(&writers, &it.keys, it.force, progress)?)
        }
        Action::BringBack(it) => {
            let backup = reader.of_home(home.with_backup(&it.file)?);
            A::BringBack(cleanup::bring_back(&backup, writer, &it.plan, progress)?)
        }
        Action::Restore(it) => A::Restore(doctor(reader).restore(&it.file, it.force, progress)?),
        Action::Recover(it) => A::Recover(doctor(reader).recover(&it.request, progress)?),
        Action::WriteReport(it) => {
            store::check_output_path(home, &it.path)?;
            let file = files::private().write(true).create_new(true).open(&it.path);
            let written = file.and_then(|mut file| writeln!(file, "{}", it.text));
            A::WriteReport(written.on_path("write the report", &it.path)?)
        }
        Action::SetJournalMode(it) => {
            let converted = action::set_journal_mode(writer, environment, it.mode, it.force, it.dry_run)?;
            A::SetJournalMode((
                converted,
                action::has_delete_setting(home),
                action::journal_mode_warnings(home, it.mode),
            ))
        }
        Action::WriteDeleteSetting(_) => {
            action::write_delete_setting(home)?;
            A::WriteDeleteSetting(action::journal_mode_warnings(home, JournalMode::Delete))
        }
        Action::Relocate(it) => {
            let to = it.folder.as_deref().map_or(Destination::Home, Destination::Folder);
            A::Relocate(action::relocate(writer, environment, to, it.force, it.dry_run, progress)?)
        }
        Action::FindLocalFolder(it) => {
            // A user's own folders are often on the same mount as the home, and `/var/tmp` rarely is.
            let places =
                it.preferred.into_iter().chain([format!("/var/tmp/petasos-{}", User::current().0).into()]);
            A::FindLocalFolder(action::local_folder(home, &places.collect::<Vec<_>>()))
        }
    })
}
