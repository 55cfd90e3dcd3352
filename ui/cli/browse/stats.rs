//! `stats`.

use petasos::Result;
use petasos::service::questions;

use crate::cli::{Context, Exit, output, table};
use crate::format;

pub fn run(context: &Context) -> Result<Exit> {
    let answers = context.ask_all(questions::Stats {})?;
    let stats = &answers.found;
    if context.options.json {
        return output::json(&stats).and_then(|()| answers.exit());
    }
    let (piped, number) = (output::terminal_width().is_none(), table::count);
    let mut pairs = vec![
        ("Conversations".to_owned(), number(stats.conversations)),
        ("Archived".to_owned(), number(stats.archived)),
        ("Sessions".to_owned(), number(stats.sessions)),
    ];
    if stats.only_kept > 0 {
        pairs.insert(1, ("  only kept".to_owned(), number(stats.only_kept)));
    }
    let mut sources: Vec<_> = stats.by_source.iter().collect();
    sources.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    pairs.extend(sources.into_iter().map(|(source, count)| (format!("  {source}"), number(*count))));
    pairs.push(("Messages".to_owned(), number(stats.messages)));
    pairs.push(if piped {
        ("Bytes".to_owned(), number(stats.bytes))
    } else {
        ("Size".to_owned(), format::bytes(stats.bytes))
    });
    table::print_pairs(&pairs).and_then(|()| answers.exit())
}
