//! How a Hermes home carries out each action.

use std::cell::RefCell;
use std::io::Write;

use super::{answer, chat, doctor, environment, removal};
use crate::action::cleanup::{both_copies, both_trashes};
use crate::action::{Destination, cleanup, import, kept};
use crate::platform::files::{self, User};
use crate::query::Naming;
use crate::service::actions::{Any as Action, AnyAnswer as A};
use crate::service::{Call, Event, actions};
use crate::store::{JournalMode, Writer};
use crate::turn::Target;
use crate::{Error, OnPath, Result, action, maintain, query, store, turn};

/// Pinned conversations get their kept copies before Hermes starts, since it may prune, and after any other change.
pub(super) fn perform(writer: &Writer, action: Action, call: &mut Call) -> Result<A> {
    use Action::*;
    let (before, after) = match action {
        BeginResume(_) | BeginConversation(_) | BeginLaunch(_) | Scrub(_) | Backup(_) | BackupAndThin(_) => {
            (true, false)
        }
        RunTurn(_) => (true, true),
        // The first two keep them by themselves, and the others do not touch the store or are steps of a larger action.
        SetFlag(_)
        | Maintain(_)
        | NoteFailedMaintenance(_)
        | Schedule(_)
        | Unschedule(_)
        | Settle(_)
        | AbandonChat(_)
        | Approve(_)
        | SetView(_)
        | WriteReport(_)
        | Recover(_)
        | FindLocalFolder(_) => (false, false),
        SetJournalMode(actions::SetJournalMode { dry_run, .. })
        | Relocate(actions::Relocate { dry_run, .. }) => (false, !dry_run),
        _ => (false, true),
    };
    let keep_pinned = |call: &mut Call| {
        let warning = kept::keep_pinned(writer, &mut |step| (call.tell)(Event::Progress(step)));
        warning
            .into_iter()
            .filter(|_| !call.cancel.is_cancelled())
            .for_each(|it| (call.tell)(Event::Warning(it)));
    };
    if before {
        keep_pinned(call);
    }
    let answer = carry_out(writer, action, call)?;
    // A repair that found nothing to mend has changed nothing.
    if after && !matches!(&answer, A::Repair(done) if !done.repaired) {
        keep_pinned(call);
    }
    Ok(answer)
}

fn carry_out(writer: &Writer, action: Action, call: &mut Call) -> Result<A> {
    let (reader, home, environment) = (writer.reader(), writer.home(), environment(writer.reader()));
    let tell = RefCell::new(&mut call.tell);
    let progress = &mut |step| (tell.borrow_mut())(Event::Progress(step));
    let warn = &mut |warning| (tell.borrow_mut())(Event::Warning(warning));
    Ok(match action {
        Action::SetTitle(it) => A::SetTitle(kept::set_title(writer, &it.id, &it.title, warn)?),
        Action::Branch(it) => {
            A::Branch(kept::branch(writer, &it.id, it.at, it.title.as_deref(), warn, progress)?)
        }
        Action::SetFlag(it) => {
            A::SetFlag(kept::set_flag(writer, &it.ids, it.flag, it.still.as_ref(), progress)?)
        }
        Action::SetTags(it) => A::SetTags(action::tags::set_tags(writer, &it.ids, &it.tags, it.is_on)?),
        Action::SetNote(it) => A::SetNote(action::tags::set_note(writer, &it.id, &it.text)?),
        Action::SetView(it) => {
            A::SetView(store::views::set(home, reader.wait_policy(), &it.name, it.query.as_deref())?)
        }
        Action::Revert(it) => A::Revert(kept::revert(writer, &it.reversal, warn)?),
        Action::Settle(it) => A::Settle(removal::settle(writer, &it.choice, progress)?),
        Action::Remove(it) => A::Remove(both_copies::remove(writer, &it.plan, it.disposal, progress)?),
        Action::Move(it) => A::Move(removal::move_to(writer, &it.plan, &it.to, progress)?),
        Action::Unpack(it) => {
            let input = call.input.take().ok_or_else(|| Error::usage("no bundle was sent"))?;
            A::Unpack(action::bundle::unpack(writer, &it.packed, input, &it.originals, progress)?)
        }
        Action::ExportAndDelete(it) => A::ExportAndDelete(removal::export_and_delete(writer, it, progress)?),
        Action::Undo(it) => A::Undo(both_trashes::undo(writer, it.name.as_deref(), progress)?),
        Action::EmptyTrash(it) => A::EmptyTrash(both_trashes::empty(writer, &it.ids, progress)?),
        Action::Import(it) => {
            let parsed = answer::parse(it, environment, call)?;
            A::Import(import::import(writer, &parsed, &mut |step| (call.tell)(Event::Progress(step)))?)
        }
        Action::Keep(it) => A::Keep(kept::keep(writer, &it.which, progress)?),
        Action::RestoreKept(it) => {
            let done = kept::restore(writer, &it.ids, progress)?;
            let rows = reader.with_kept().read(|db| {
                it.ids.iter().map(|id| Ok(query::resolve(db, id, Naming::Plain)?.conversation)).collect()
            })?;
            A::RestoreKept((rows, done))
        }
        Action::BeginResume(it) => {
            kept::restore_to_go_on(writer, &it.resume.conversation, warn, progress)?;
            A::BeginResume(chat::begin_resume(writer, it.resume)?)
        }
        Action::BeginConversation(it) => A::BeginConversation(chat::begin_new(writer, it.title.as_deref())?),
        Action::BeginLaunch(it) => A::BeginLaunch(chat::begin_launch(writer, it)?),
        Action::RunChat(it) => A::RunChat(it.chat.run(writer, call.terminal)),
        Action::AbandonChat(it) => A::AbandonChat(it.chat.abandon(writer)?),
        Action::RunTurn(it) => {
            if let Some(row) = turn::only_kept_target(reader, environment, &it.request)? {
                kept::restore_to_go_on(writer, &row, warn, progress)?;
            }
            let tell = &mut |event: turn::Event| {
                relay(event, &it.request.target).into_iter().for_each(&mut call.tell)
            };
            A::RunTurn(turn::run(writer, environment, &it.request, tell)?)
        }
        Action::Approve(it) => {
            A::Approve(turn::answer_approval(writer.reader(), environment, &it.approval, it.allow)?)
        }
        Action::Maintain(it) => A::Maintain(maintain::run(writer, &doctor(reader), &it.rules, progress)?),
        Action::NoteFailedMaintenance(it) => {
            A::NoteFailedMaintenance(maintain::note_failure(writer, &it.error)?)
        }
        Action::Schedule(it) => A::Schedule(maintain::install(writer, &it.program)?),
        Action::Unschedule(_) => A::Unschedule(maintain::uninstall(writer)?),
        Action::Optimize(it) => {
            let done = cleanup::optimize(writer, environment, it.force, progress)?;
            if reader.has_kept_store()
                && let Err(error) = cleanup::optimize(&writer.kept(), environment, it.force, progress)
            {
                warn(error.context("the kept store is not optimized"));
            }
            A::Optimize(done)
        }
        Action::Repair(it) => A::Repair(doctor(reader).repair(&it.plan, it.force, progress)?),
        Action::Backup(it) => A::Backup(doctor(reader).backup_all(it.file.as_deref(), None, progress)?.0),
        Action::BackupAndThin(it) => {
            A::BackupAndThin(doctor(reader).backup_all(None, Some(it.retain), progress)?)
        }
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
        Action::Restore(it) => {
            A::Restore(doctor(reader).for_backup(&it.file).restore(&it.file, it.force, progress)?)
        }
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

fn relay(event: turn::Event, target: &Target) -> Option<Event> {
    use turn::Event::*;
    Some(match event {
        Progress(step) => Event::Progress(step),
        Warning(warning) => Event::Warning(warning.clone()),
        Text(piece) => Event::Text(piece.into()),
        Started { session_id, created: true } if *target != Target::New => Event::Created(session_id.into()),
        Started { .. } => return None,
        ToolCall { name, summary } => Event::ToolCall { name: name.into(), summary: summary.into() },
        ToolResult { name, failed } => Event::ToolResult { name: name.into(), failed },
        Approval(approval) => Event::Approval(approval.clone()),
    })
}
