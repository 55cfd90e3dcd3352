//! `diff`.

use petasos::query::Naming;
use petasos::service::questions;
use petasos::{Error, Result};

use super::pager;
use crate::cli::{Context, Exit, output};
use crate::render::Difference;

const WIDEST: usize = 200;

pub fn run(context: &Context, left: &str, right: Option<&str>) -> Result<Exit> {
    let names = context.names(&[left].into_iter().chain(right).map(Into::into).collect::<Vec<_>>())?;
    if names.len() > 2 {
        return Err(Error::usage("diff takes two conversations, and standard input names more"));
    }
    let (left, right) = (&names[0], names.get(1));
    let first = context.locate_to_read(left)?;
    let sides = match (right, first.1.conversation.parent_id.clone()) {
        (Some(name), _) => [first, context.locate_to_read(name)?],
        (None, Some(name)) => [
            (first.0.clone(), context.ask_in(&first.0, questions::Find { name, naming: Naming::Plain })?),
            first,
        ],
        (None, None) => {
            return Err(Error::usage(format!(
                "{left:?} is not a branch, so it has no parent to compare with"
            ))
            .with_hint("name a second conversation"));
        }
    };
    let difference = context.call(|call| {
        Difference::read(sides.each_ref().map(|(source, it)| (source, &it.conversation)), call)
    })?;
    if context.options.json {
        return output::json(&difference).map(|()| Exit::DONE);
    }
    pager::print(context, WIDEST, true, |out| {
        if !out.page.raw {
            return out.lines(&difference.lines(&out.page, usize::MAX));
        }
        // A pipe gets one side after the other, so that no line is broken.
        out.text(&difference.summary())?;
        for (sign, (_, named), messages) in
            [("<<<", &sides[0], &difference.left), (">>>", &sides[1], &difference.right)]
        {
            out.text(&format!("\n{sign} {} {}", named.conversation.id, named.conversation.label()))?;
            out.messages(messages, false)?;
        }
        Ok(())
    })
    .map(|()| Exit::DONE)
}
