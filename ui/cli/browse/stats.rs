//! `stats`.

use petasos::Result;
use petasos::service::questions;

use crate::cli::{Context, Exit, output, table};

pub fn run(context: &Context) -> Result<Exit> {
    let answers = context.ask_all(questions::Stats {})?;
    let stats = &answers.found;
    if context.options.json {
        return output::json(&stats).and_then(|()| answers.exit());
    }
    let pair = |name: &str, count| (name.to_owned(), table::count(count));
    let mut pairs = vec![pair("Conversations", stats.conversations)];
    pairs.extend((stats.only_kept > 0).then(|| pair("  only kept", stats.only_kept)));
    pairs.extend([pair("Archived", stats.archived), pair("Sessions", stats.sessions)]);
    let mut sources: Vec<_> = stats.by_source.iter().collect();
    sources.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    pairs.extend(sources.into_iter().map(|(source, count)| pair(&format!("  {source}"), *count)));
    pairs.push(pair("Messages", stats.messages));
    let size = if output::terminal_width().is_some() { "Size" } else { "Bytes" };
    pairs.push((size.to_owned(), table::bytes(stats.bytes)));
    table::print_pairs(&pairs).and_then(|()| answers.exit())
}
