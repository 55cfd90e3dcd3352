//! `tree`.

use petasos::Result;
use petasos::query::tree::{Family, Node};
use petasos::service::questions;

use crate::cli::table::{Fit, Table};
use crate::cli::{Context, Exit, output, report, table};
use crate::{format, text, wording};

pub fn run(context: &Context, name: &str) -> Result<Exit> {
    let (source, named) = context.locate_to_read(name)?;
    let family = context.ask_in(&source, questions::Tree { name: named.segment_id })?;
    if context.options.json {
        output::raw(&nested_json(&family.nodes))?;
    } else {
        draw(context, &family)?;
    }
    wording::family_warnings(&family).iter().for_each(|it| report::note(wording::sentence(it.message())));
    Ok(Exit::DONE)
}

/// Written piece by piece: a nested value as deep as a long chain would overflow the stack.
fn nested_json(nodes: &[Node]) -> String {
    let (mut json, mut open) = (String::new(), 0);
    for node in nodes {
        if open > node.depth {
            json += &("]}".repeat(open - node.depth) + ",");
        }
        let fields = output::to_json(node, false);
        json.extend([fields.strip_suffix('}').unwrap_or(&fields), ",\"children\":["]);
        // Another machine may claim any depth.
        open = node.depth.min(open) + 1;
    }
    json + &"]}".repeat(open) + "\n"
}

fn draw(context: &Context, family: &Family) -> Result<()> {
    let mut table = Table::default();
    let (now, piped) = (context.clock.now(), output::terminal_width().is_none());
    for (at, node) in family.nodes.iter().enumerate() {
        let label = text::cut(if node.label.is_empty() { "(empty)" } else { &node.label }, 72);
        let label = if node.only_kept { format!("[only kept] {label}") } else { label };
        let pointer = match (piped || family.nodes.len() == 1, at == family.named) {
            (true, _) => "",
            (_, true) => "› ",
            (_, false) => "  ",
        };
        let active = if piped {
            table::moment(node.last_active, &context.clock)
        } else {
            format::age(node.last_active, now)
        };
        table.add([
            ("Session", Fit::Cut, format!("{pointer}{}{} {label}", node.guide, node.sign())),
            ("Kind", Fit::Optional, node.kind_name().to_owned()),
            ("Active", Fit::Number, active),
            ("Messages", Fit::Number, table::count(node.message_count)),
            ("Id", Fit::Whole, node.id.clone()),
        ]);
    }
    table.print(context.colour())
}
