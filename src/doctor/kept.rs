//! The kept store is checked, repaired, backed up and restored as Hermes' store is, and reported beside it.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::{Backup, BackupFile, BackupKind, Depth, Doctor, Finding, Fix, Repair, Reporter, counted};
use crate::action::kept::forget_digests;
use crate::store::{Queries, kept_schema};
use crate::{Error, ErrorKind, OnProgress, Result};

pub(super) const CHECK: &str = "kept";

impl Doctor {
    pub(super) fn kept_findings(&self, depth: Depth, reporter: &Reporter) -> Result<Vec<Finding>> {
        if !self.has_kept_store() {
            return Ok(Vec::new());
        }
        let kept = self.of_kept_store();
        let format = kept.reader.connect(|it, _| kept_schema::check_format(it));
        if let Some(error) = format.err().filter(|it| it.kind() == ErrorKind::Unsupported) {
            return Ok(vec![Finding::error(CHECK, "the kept store cannot be read").explained_by(&error)]);
        }
        let mut findings: Vec<_> = kept.report(depth, reporter)?.problems().map(of_kept_store).collect();
        if findings.is_empty() {
            let sessions = kept.reader.read(|db| db.count("SELECT count(*) FROM sessions", [])).unwrap_or(0);
            findings.push(Finding::ok(
                CHECK,
                format!("the kept store is sound, and has {}", counted(sessions, "session")),
            ));
        }
        Ok(findings)
    }

    /// Adds the repair of the kept store to that of Hermes' store.
    pub(super) fn with_kept_store_repaired(
        &self,
        mut repair: Repair,
        force: bool,
        reporter: &Reporter,
    ) -> Result<Repair> {
        let (kept, progress) = (self.of_kept_store(), &mut |step| reporter.show(step));
        let repaired = kept.plan(progress).and_then(|plan| kept.repair(&plan, force, progress));
        let repaired = repaired.and_then(|repaired| forget_digests(&kept.writer()).map(|()| repaired));
        let repaired = repaired.map_err(|error| match repair.repaired {
            true => error.after_a_change("Hermes' store was repaired, and the kept store was not"),
            false => error.context("the kept store was not repaired"),
        })?;
        repair.remaining.retain(|finding| finding.check != CHECK);
        repair.remaining.extend(repaired.remaining.iter().map(of_kept_store));
        repair.steps.push(Fix::MendKeptStore);
        Ok(Repair { repaired: true, kept_store: Some(repaired.into()), ..repair })
    }

    /// A backup of Hermes' store, and one of the kept store if there is one. With `retain`, older ones of each go.
    pub(crate) fn backup_all(
        &self,
        named: Option<&Path>,
        retain: Option<NonZeroUsize>,
        progress: OnProgress,
    ) -> Result<(Backup, Vec<BackupFile>)> {
        let one = |doctor: &Self, named: Option<&Path>, progress: OnProgress| match retain {
            Some(retain) => doctor.backup_and_thin(retain, progress),
            None => Ok((doctor.backup(named, progress)?, Vec::new())),
        };
        let (kept, beside) = (self.of_kept_store(), |store: &Path| named.map(|_| companion(store)));
        if !self.has_kept_store() {
            return one(self, named, progress);
        } else if self.reader.location().is_none_or(|store| store.bytes() == 0) {
            return one(&kept, named, progress);
        }
        kept.backup_path(beside(&self.backup_path(named)?).as_deref())?;
        let (mut backup, mut removed) = one(self, named, progress)?;
        match one(&kept, beside(&backup.path).as_deref(), progress) {
            Ok((copy, older)) => {
                backup.kept_store = Some(copy.path);
                backup.warnings.extend(copy.warnings);
                removed.extend(older);
            }
            Err(error) => {
                let missing = Error::new(ErrorKind::Incomplete, "the kept store has no new backup");
                backup.warnings.push(missing.because(&error).with_hint(error.advice().clone()));
            }
        }
        Ok((backup, removed))
    }

    /// Those of both stores, the newest first.
    pub(crate) fn all_backups(&self) -> Vec<BackupFile> {
        let mut all = self.backups();
        all.extend(
            self.of_kept_store().backups().into_iter().map(|it| BackupFile { kind: BackupKind::Kept, ..it }),
        );
        all.sort_by(|one, other| other.created_at.unwrap_or(0.0).total_cmp(&one.created_at.unwrap_or(0.0)));
        all
    }

    /// Hermes' store can be filled again from the kept one, but not the other way round. So this counts what would go.
    pub(crate) fn check_backup_of_either(&self, file: &Path, progress: OnProgress) -> Result<Backup> {
        let mut backup = self.for_backup(file).check_backup(file, progress)?;
        if backup.is_of_kept_store {
            let only_kept = self.reader.with_kept().read(|db| db.only_kept()).unwrap_or_default();
            backup.lacks_only_kept = self
                .reader
                .of_home(self.reader.home().with_backup(file)?)
                .read(|db| only_kept.iter().map(|id| Ok(u64::from(!db.has_session(id)?))).sum())?;
        }
        Ok(backup)
    }

    /// A doctor of the stores that have no backup since `moment`, if there are any.
    pub(crate) fn of_those_without_backup_since(&self, moment: f64) -> Option<Self> {
        let recent = moment..self.reader.clock.now() + 1.0;
        let lacks_one = |doctor: &Self| {
            let is_recent = |it: &BackupFile| it.created_at.is_some_and(|at| recent.contains(&at));
            doctor.reader.location().is_some_and(|store| store.bytes() > 0)
                && !doctor.backups().iter().any(|it| it.kind == BackupKind::Backup && is_recent(it))
        };
        [self.clone(), self.of_kept_store()].into_iter().find(lacks_one)
    }

    /// The doctor of the store that `file` is a backup of.
    pub(crate) fn for_backup(&self, file: &Path) -> Self {
        let backup = self.reader.home().with_backup(file).map(|home| self.reader.of_home(home));
        let is_kept = backup.and_then(|backup| backup.connect(|it, _| it.has(kept_schema::COPIES)));
        if is_kept == Ok(Some(true)) { self.of_kept_store() } else { self.clone() }
    }
}

/// `before.db` goes with `before.kept.db`.
fn companion(backup: &Path) -> PathBuf {
    let has_ending = backup.extension().is_some_and(|it| it == "db");
    if has_ending { backup.with_extension("kept.db") } else { backup.with_added_extension("kept.db") }
}

fn of_kept_store(finding: &Finding) -> Finding {
    let (message, cause) = ("the kept store has a fault".into(), Some(finding.in_full()));
    let told = Finding { check: CHECK, message, cause, at_risk: false, ..finding.clone() };
    if finding.fixable { told.fixed_by(Fix::MendKeptStore) } else { told }
}
