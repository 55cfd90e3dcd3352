//! What takes disk space.

use petasos::query::index_saving::OPTIMIZE_STORAGE;
use petasos::query::space::{Share, Space};
use petasos::service::Source;

use super::{Entry, Lead, Report, share};
use crate::{format, wording};

pub const LARGEST: usize = 20;
const COLUMNS: &[&str] = &["sessions", "messages", "size"];

pub fn report(space: &Space, source: &Source) -> Report {
    let totals = [
        ("store", space.bytes),
        ("free", space.free_bytes),
        ("WAL", space.wal_bytes),
        ("side files", space.side_file_bytes),
        ("backups", space.backup_bytes),
        ("trash", space.trash_bytes),
        ("kept", space.kept_bytes),
    ];
    let mut report = Report {
        title: format!("Disk space in {}", source.in_words()),
        totals: totals.map(|(name, bytes)| (name, format::bytes(bytes))).into(),
        if_empty: ("There is nothing in this store", "Talk to `hermes` first."),
        ..Report::default()
    };
    let entry = |it @ Share { size, .. }: &Share| Entry {
        label: it.title.clone().filter(|title| !title.is_empty()).unwrap_or_else(|| it.name.clone()),
        share: share(size.bytes, Some(space.bytes)),
        figures: vec![format::count(size.sessions), format::count(size.messages), format::bytes(size.bytes)],
        lead: Lead::Cleanup(source.clone(), it.remedy.clone()),
        ..Entry::default()
    };
    let saving = space.optimize_storage_bytes.map(|bytes| Entry {
        label: format!("hermes {OPTIMIZE_STORAGE}"),
        share: share(bytes, Some(space.bytes)),
        figures: vec![format::bytes(bytes)],
        details: vec![
            wording::index_saving(source, bytes),
            "Stop Hermes first. No conversation is removed.".into(),
        ],
        ..Entry::default()
    });
    report.section("Hermes can free", &["about"], saving);
    report.section("Sources", COLUMNS, space.by_source.iter().map(entry));
    report.section("Cron jobs", COLUMNS, space.by_cron_job.iter().take(LARGEST).map(entry));
    report.section("Largest conversations", COLUMNS, space.by_conversation.iter().map(entry));
    let parts = space.by_table.iter().map(|part| Entry {
        label: format!("{} ({})", part.name, part.kind),
        share: share(part.bytes, Some(space.bytes)),
        figures: vec![format::bytes(part.bytes)],
        lead: Lead::Cleanup(source.clone(), part.remedy.clone()),
        ..Entry::default()
    });
    report.section("Tables and indexes", &["size"], parts);
    report
}
