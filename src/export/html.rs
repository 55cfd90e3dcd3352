//! One self-contained page. It has no script, and stored text becomes no element with an address.
//!
//! The page's content security policy is a second line of defence, should the escaping ever fail.

use std::fmt::{self, Display, Write as _};

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use super::{Document, Heading, Job, Output, markdown, transcript};
use crate::model::{Message, MessageKind, Parts};
use crate::{Clock, Result};

const STYLE: &str = include_str!("page.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
/// Headings read in one read for the table of contents.
const BATCH: usize = 500;
const FULL_DATE: &str = "%A %-d %B %Y";

pub(super) fn write(job: &mut Job, documents: &[Document], output: &mut Output) -> Result<()> {
    let title = match documents {
        [only] => Heading::read(job, only)?.label,
        all => format!("{} conversations", all.len()),
    };
    output.text(&format!(
        "<!DOCTYPE html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n",
        Text(&title)
    ))?;
    if documents.len() > 1 {
        contents(job, documents, output)?;
    }
    output.text("<main>\n")?;
    for (number, document) in documents.iter().enumerate() {
        conversation(job, document, number, output)?;
    }
    let masked = if job.request.redact { " Recognised keys are masked." } else { "" };
    let now = job.clock.local(job.clock.now()).strftime("%-d %B %Y, %H:%M %Z").to_string();
    output.text(&format!("<footer>Exported from Hermes Agent by petasos on {now}.{masked}</footer>\n</main>\n</body>\n</html>\n"))
}

fn contents(job: &Job, documents: &[Document], output: &mut Output) -> Result<()> {
    output.text(&format!("<nav>\n<p>{} conversations</p>\n", documents.len()))?;
    for (batch, first) in documents.chunks(BATCH).zip((0..).step_by(BATCH)) {
        output.text(&job.reader.read(|db| {
            let link = |(document, number): (&Document, usize)| {
                let Heading { label, row, .. } = Heading::read_in(db, document, job.request.redact)?;
                let (source, day) = (Text(&row.source), time(row.last_active, job.clock, "%-d %b %Y"));
                Ok(format!(
                    "<a href=\"#c{number}\"><b>{}</b><small>{source} · {day}</small></a>\n",
                    Text(&label)
                ))
            };
            batch.iter().zip(first..).map(link).collect::<Result<String>>()
        })?)?;
    }
    output.text("</nav>\n")
}

fn conversation(job: &mut Job, document: &Document, number: usize, output: &mut Output) -> Result<()> {
    let (heading, clock) = (Heading::read(job, document)?, job.clock);
    let entries = transcript::entries(job, document)?;
    let row = &heading.row;
    let facts = [
        Some(row.source.clone()),
        row.model.clone(),
        Some(entries.len()).filter(|count| *count > 1).map(|count| format!("{count} messages")),
        (heading.tokens > 0).then(|| format!("{} tokens", heading.tokens)),
        row.cost_usd.filter(|cost| *cost >= 0.005).map(|cost| format!("${cost:.2}")),
        row.cwd.clone(),
    ];
    let facts: String = facts.iter().flatten().map(|fact| format!("<li>{}</li>", Text(fact))).collect();
    output.text(&format!(
        "<article id=\"c{number}\">\n<header>\n<p>{} <code>{}</code></p>\n<h1>{}</h1>\n<ul>{facts}</ul>\n</header>\n",
        time(row.started_at, clock, FULL_DATE),
        Text(&row.id),
        Text(&heading.label),
    ))?;
    if let Some(prompt) = &heading.system_prompt {
        output.text(&folded("note", "System prompt", "", prompt))?;
    }
    let (mut speaker, mut day) = (String::new(), time(row.started_at, clock, FULL_DATE));
    transcript::each_message(job, document, &entries, |message| {
        if message.hidden {
            return Ok(());
        }
        let today = time(message.timestamp, clock, FULL_DATE);
        if today != day && !today.is_empty() {
            output.text(&format!("<p class=\"day\">{today}</p>\n"))?;
            (day, speaker) = (today, String::new());
        }
        output.text(&turn(message, &mut speaker, clock))
    })?;
    output.text("</article>\n")
}

/// `speaker` is the role that was named last, which need not be named again.
fn turn(message: &Message, speaker: &mut String, clock: &Clock) -> String {
    let Parts { summary, injected, said } = message.parts();
    let (injected, said) = (injected.join("\n\n"), &*said);
    let mut html =
        summary.map(|text| folded("note", "Summary of earlier turns", "", text)).unwrap_or_default();
    let (class, name) = match message.role.as_str() {
        "tool" => {
            let lines = said.lines().count();
            let size = format!("returned {lines} line{}", if lines == 1 { "" } else { "s" });
            return folded("result", message.tool_name.as_deref().unwrap_or("result"), &size, said);
        }
        "system" => return html + &folded("note", "System message", "", &injected),
        _ if summary.is_some() && said.is_empty() && message.tool_calls.is_empty() => return html,
        _ if message.kind == MessageKind::Notice => {
            let error = message.error.as_deref().unwrap_or_default();
            return html + &folded("note", "Notice from Hermes", error, &injected);
        }
        "user" => ("user", "You"),
        "assistant" => ("assistant", "Hermes"),
        other => ("assistant", other),
    };
    let _ = write!(html, "<section class=\"{class}\">");
    if std::mem::replace(speaker, message.role.clone()) != message.role || class == "user" {
        let _ =
            write!(html, "<h2>{} <time>{}</time></h2>", Text(name), time(message.timestamp, clock, "%H:%M"));
    }
    html.extend(message.reasoning.as_deref().map(|text| folded("note", "Reasoning", "", text)));
    html.extend((!injected.is_empty()).then(|| folded("note", "Added by Hermes", "", &injected)));
    if !said.trim().is_empty() {
        let _ = write!(html, "<div class=\"said\" dir=\"auto\">{}</div>", prose(said));
    }
    for attachment in &message.attachments {
        let detail = Text(attachment.detail.as_deref().unwrap_or_default());
        let _ = write!(html, "<p class=\"attachment\"><b>{}</b> {detail}</p>", Text(&attachment.kind));
    }
    for call in &message.tool_calls {
        html += &folded("call", &call.name, &call.gist(), &markdown::indented(&call.arguments));
    }
    html + "</section>\n"
}

fn folded(class: &str, name: &str, gist: &str, body: &str) -> String {
    let (name, gist, body) = (Text(name), Text(gist), Text(body));
    format!(
        "<details class=\"{class}\"><summary><b>{name}</b><span>{gist}</span></summary><pre>\n{body}</pre></details>\n"
    )
}

fn time(at: Option<f64>, clock: &Clock, pattern: &str) -> String {
    at.map(|at| clock.local(at).strftime(pattern).to_string()).unwrap_or_default()
}

/// Markdown as HTML. Markup in it shows as text, and links and images show their address.
fn prose(markdown: &str) -> String {
    let markdown = without_controls(markdown);
    let mut addresses = Vec::new();
    let events = crate::model::markdown::events(&markdown).into_iter().filter_map(|event| match event {
        Event::Html(markup) | Event::InlineHtml(markup) => Some(Event::Text(markup)),
        Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
            Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)))
        }
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::CodeBlock)),
        Event::Start(Tag::Link { dest_url, link_type, .. } | Tag::Image { dest_url, link_type, .. }) => {
            use pulldown_cmark::LinkType::{Autolink, Email};
            addresses.push((!matches!(link_type, Autolink | Email)).then_some(dest_url));
            None
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            let address = addresses.pop().flatten()?;
            Some(Event::InlineHtml(format!(" <span class=\"address\">{}</span>", Text(&address)).into()))
        }
        Event::SoftBreak => Some(Event::HardBreak),
        Event::TaskListMarker(is_done) => Some(Event::Text(if is_done { "[x] " } else { "[ ] " }.into())),
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

/// Drops colour codes, and turns other controls into their symbols.
fn without_controls(text: &str) -> std::borrow::Cow<'_, str> {
    let is_control = |c: char| c < ' ' && !matches!(c, '\n' | '\r' | '\t');
    if !text.contains(is_control) {
        return text.into();
    }
    let symbol = |c: char| char::from_u32(0x2400 + u32::from(c)).filter(|_| is_control(c)).unwrap_or(c);
    crate::model::without_colours(text).chars().map(symbol).collect()
}

/// Stored text, which displays escaped.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        pulldown_cmark_escape::escape_html(pulldown_cmark_escape::FmtWriter(out), &without_controls(self.0))
    }
}
