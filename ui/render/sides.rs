//! Two conversations side by side, from where they part.

use petasos::Result;
use petasos::model::{Conversation, Message};
use petasos::query::contents::shared_start;
use petasos::service::{Call, Source};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use serde::Serialize;

use super::{Page, cards_of, side_by_side, spread};
use crate::format;

const RULE: &str = " │ ";

#[derive(Serialize)]
pub struct Difference {
    /// The number of messages with which both begin.
    pub shared: usize,
    pub left: Vec<Message>,
    pub right: Vec<Message>,
    #[serde(skip)]
    names: [String; 2],
}

impl Difference {
    pub fn read([left, right]: [(&Source, &Conversation); 2], call: &mut Call) -> Result<Self> {
        let names = [left, right]
            .map(|(_, row)| if row.label().is_empty() { &row.id } else { row.label() }.to_owned());
        let (mut left, mut right) = (left.0.messages(left.1, call)?, right.0.messages(right.1, call)?);
        let shared = shared_start(&left, &right);
        Ok(Self { shared, left: left.split_off(shared), right: right.split_off(shared), names })
    }

    pub fn summary(&self) -> String {
        match self.shared {
            0 => "They share no message.".into(),
            _ if self.left.is_empty() && self.right.is_empty() => "They have the same messages.".into(),
            count => format!("They differ after {}.", format::counted(count as u64, "shared message")),
        }
    }

    /// Up to `most` messages of each side.
    pub fn lines(&self, page: &Page, most: usize) -> Vec<Line<'static>> {
        let (half, faint) =
            (Page { width: page.width.saturating_sub(3).max(2) / 2, ..page.clone() }, page.theme.faint());
        let side = |name: &String, messages: &[Message]| {
            let mut lines =
                vec![spread(vec![Span::styled(name, Style::new().bold())], Vec::new(), half.width)];
            for item in
                cards_of(&messages[..messages.len().min(most)], true).iter().flat_map(|card| &card.items)
            {
                lines.extend(
                    (0..item.parts(false))
                        .flat_map(|part| half.lay_out(item, part, false, &mut |it| Some(it.paint()))),
                );
            }
            let end = match messages.len().saturating_sub(most) {
                _ if messages.is_empty() => Some("It has no further messages.".to_owned()),
                0 => None,
                more => Some(format!("… and {} more", format::count(more as u64))),
            };
            lines.extend(end.into_iter().flat_map(|end| [Line::default(), Span::styled(end, faint).into()]));
            lines
        };
        let (left, right) = (side(&self.names[0], &self.left), side(&self.names[1], &self.right));
        let rows = side_by_side(&left, half.width, Span::styled(RULE, faint), &right);
        [Span::styled(self.summary(), faint).into(), Line::default()].into_iter().chain(rows).collect()
    }
}
