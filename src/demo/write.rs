//! Writing the demo's stories into a store, row by row as Hermes would have.

use std::collections::HashMap;
use std::path::Path;

use serde_json::json;

use super::script::{Story, Turn, vary};
use crate::model::content::as_summary;
use crate::model::{DAY, JSON_PREFIX, Markers, MessageKind, parse_moment, title};
use crate::store::{MessageWrites, Transaction};
use crate::{Clock, Result, files};

const DEFAULT_MODEL: &str = "nousresearch/hermes-4-405b";
const SECONDS_PER_TURN: f64 = 47.0;
const DOLLARS_PER_TOKEN: f64 = 3e-6;
const CRON_PREAMBLE: &str = "[IMPORTANT: You are running as a scheduled cron job. Your reply is delivered for you, so send \
    nothing yourself. If there is no news, reply \"[SILENT]\".]\n\n";
pub(super) const CRON_ERROR: &str = "HTTP 401: the API key has expired";

/// One occurrence of a story, which may repeat.
pub(super) struct Run<'a> {
    pub(super) story: &'a Story,
    round: Option<u32>,
    pub(super) ends_at: f64,
}

impl Run<'_> {
    pub(super) fn starts_at(&self) -> f64 {
        self.ends_at - self.story.turns.len() as f64 * SECONDS_PER_TURN
    }

    pub(super) fn fails(&self) -> bool {
        self.story
            .repeat
            .as_ref()
            .zip(self.round)
            .is_some_and(|(repeat, round)| repeat.fails.contains(&round))
    }
}

/// The session that is being written.
#[derive(Default)]
struct Segment {
    id: String,
    title: Option<String>,
    rows: Vec<i64>,
    calls: i64,
    characters: i64,
    input_tokens: i64,
}

struct StoryWriter<'a> {
    transaction: &'a Transaction<'a>,
    messages: MessageWrites<'a>,
    workspaces: &'a Path,
    clock: &'a Clock,
    random: fastrand::Rng,
    /// The last segment of each story that has been written, by the story's title.
    written: HashMap<&'a str, Segment>,
    titles: Vec<String>,
}

pub(super) fn runs<'a>(stories: &'a [Story], clock: &Clock) -> Result<Vec<Run<'a>>> {
    let mut runs = Vec::new();
    for story in stories {
        let last = parse_moment(&story.ago, clock)?;
        match &story.repeat {
            None => runs.push(Run { story, round: None, ends_at: last }),
            Some(repeat) => runs.extend((0..repeat.times).map(|round| Run {
                story,
                round: Some(round),
                ends_at: last - f64::from(round) * repeat.every_days * DAY,
            })),
        }
    }
    // Oldest first, except that a branch needs its parent.
    runs.sort_by_key(|run| (run.story.branch_of.is_some(), run.ends_at as i64));
    Ok(runs)
}

/// Returns the ids of the conversations to pin.
pub(super) fn insert(
    transaction: &Transaction,
    runs: &[Run],
    workspaces: &Path,
    clock: &Clock,
) -> Result<Vec<String>> {
    let (messages, random) = (transaction.messages()?, fastrand::Rng::with_seed(7));
    let mut writer = StoryWriter {
        transaction,
        messages,
        workspaces,
        clock,
        random,
        written: HashMap::new(),
        titles: Vec::new(),
    };
    let mut pinned = Vec::new();
    for run in runs {
        let segment = writer.write_run(run)?;
        pinned.extend(run.story.pinned.then(|| segment.id.clone()));
        writer.written.insert(run.story.title.as_deref().unwrap_or_default(), segment);
    }
    Ok(pinned)
}

impl StoryWriter<'_> {
    fn write_run(&mut self, run: &Run) -> Result<Segment> {
        let story = run.story;
        let pause = story
            .pause
            .as_ref()
            .map_or(Ok(0.0), |age| parse_moment(age, self.clock).map(|at| self.clock.now() - at))?;
        let mut now = run.starts_at() - pause;
        let origin = [(&story.branch_of, Markers::BRANCH_KEY), (&story.subagent_of, Markers::DELEGATE_KEY)];
        let origin =
            origin.into_iter().find_map(|(title, key)| Some((self.written.get(title.as_deref()?)?, key)));
        let parent = origin.iter().filter(|_| story.branch_of.is_some());
        let kept: Vec<_> = parent.flat_map(|(parent, _)| parent.rows.iter().copied().take(2)).collect();
        let parent = origin.map(|(parent, key)| (parent.id.clone(), Some(key)));
        let mut segment = self.begin(run, now, parent, &kept)?;
        let failure = [Turn { error: Some(CRON_ERROR.into()), ..Turn::default() }];
        let turns =
            if run.fails() { vec![&story.turns[0], &failure[0]] } else { story.turns.iter().collect() };
        let last_prompt = turns.iter().rposition(|turn| turn.you.is_some());
        for (place, turn) in turns.into_iter().enumerate() {
            now += SECONDS_PER_TURN + if Some(place) == last_prompt { pause } else { 0.0 };
            if let Some(summary) = &turn.summary {
                self.end(&segment, story, Some((now, "compression")))?;
                segment = self.begin(run, now, Some((segment.id, None)), &segment.rows[..2])?;
                self.add(&mut segment, "user", &as_summary(summary), now, &[])?;
            } else {
                self.write_turn(&mut segment, turn, run.round, now)?;
            }
        }
        let reason = if story.source.as_deref() == Some("cron") { "cron_complete" } else { "cli_close" };
        self.end(&segment, story, (!story.open && !story.running).then_some((now + 9.0, reason)))?;
        if story.running {
            let holder =
                format!("pid={}:platform={}", std::process::id(), story.source.as_deref().unwrap_or("cli"));
            self.transaction.execute(
                "INSERT INTO session_turn_leases VALUES (?, ?, ?, ?)",
                (&segment.id, holder, now, now + DAY),
            )?;
        }
        Ok(segment)
    }

    fn begin(
        &mut self,
        run: &Run,
        at: f64,
        parent: Option<(String, Option<&str>)>,
        kept: &[i64],
    ) -> Result<Segment> {
        let (story, local) = (run.story, self.clock.local(at));
        let (stamp, job) =
            (local.strftime("%Y%m%d_%H%M%S"), story.repeat.as_ref().and_then(|it| it.cron_job.as_ref()));
        let id = job.map_or_else(
            || format!("{stamp}_{:06x}", self.random.u32(..1 << 24)),
            |job| format!("cron_{job}_{stamp}"),
        );
        let title = story.title.as_ref().map(|title| match job {
            Some(_) => format!("{title} · {}", local.strftime("%b %d %H:%M")),
            None => title::next_in_lineage(&vary(title, run.round), &self.titles),
        });
        self.titles.extend(title.clone());
        let folder = story.workspace.as_ref().map(|name| self.workspaces.join(name));
        folder.as_deref().map(files::make_private_folder).transpose()?;
        let folder = folder.map(|folder| folder.to_string_lossy().into_owned());
        let config = parent.as_ref().and_then(|(parent, key)| Some(json!({ (*key)?: parent }).to_string()));
        self.transaction.insert_session(&[
            ("id", &id),
            ("source", &story.source.as_deref().unwrap_or("cli")),
            ("model", &story.model.as_deref().unwrap_or(DEFAULT_MODEL)),
            ("model_config", &config),
            ("parent_session_id", &parent.map(|(parent, _)| parent)),
            ("started_at", &at),
            ("cwd", &folder),
            ("git_repo_root", &folder),
            ("git_branch", &folder.as_ref().map(|_| story.git_branch.as_deref().unwrap_or("main"))),
            ("archived", &story.archived),
        ])?;
        kept.iter().try_for_each(|row| self.messages.copy(*row, &id))?;
        Ok(Segment { id, title, rows: kept.to_vec(), ..Segment::default() })
    }

    fn write_turn(&mut self, segment: &mut Segment, turn: &Turn, round: Option<u32>, at: f64) -> Result<()> {
        let text = |text: &Option<String>| text.as_deref().map(|text| vary(text.trim_end(), round));
        let thinking = [("reasoning", text(&turn.thinking))];
        if let Some(error) = &turn.error {
            let cells = [
                ("display_kind", Some(MessageKind::FAILED_TURN.into())),
                ("display_metadata", Some(json!({ "error": error }).to_string())),
            ];
            self.add(
                segment,
                "assistant",
                "This request got no answer. Send it again to retry.",
                at,
                &cells,
            )?;
        }
        if let Some(prompt) = text(&turn.you) {
            let prompt =
                if segment.id.starts_with("cron_") { format!("{CRON_PREAMBLE}{prompt}") } else { prompt };
            let image =
                json!({ "type": "image_url", "image_url": { "url": "data:image/png;base64,iVBORw0KGgo=" } });
            let with_image = format!("{JSON_PREFIX}{}", json!([{ "type": "text", "text": prompt }, image]));
            self.add(segment, "user", if turn.with_image { &with_image } else { &prompt }, at, &[])?;
        }
        if let Some(name) = &turn.tool {
            let id = format!("call_{:012x}", self.random.u64(..1 << 48));
            let call = json!([{ "id": id, "type": "function", "function": { "name": name, "arguments": turn.with.to_string() } }]);
            let cells = [thinking[0].clone(), ("tool_calls", Some(call.to_string()))];
            self.add(segment, "assistant", "", at - 4.0, &cells)?;
            let result = match (name.as_str(), text(&turn.gives)) {
                (_, None) => return Ok(()),
                ("terminal", output) => json!({ "output": output, "exit_code": turn.exit }),
                ("patch", diff) => json!({ "success": true, "diff": diff }),
                (_, content) => json!({ "content": content }),
            }
            .to_string();
            let cells = [("tool_call_id", Some(id)), ("tool_name", Some(name.clone()))];
            self.add(segment, "tool", &result, at, &cells)?;
            segment.calls += 1;
        }
        text(&turn.hermes).map_or(Ok(()), |reply| self.add(segment, "assistant", &reply, at, &thinking))
    }

    fn add(
        &self,
        segment: &mut Segment,
        role: &str,
        content: &str,
        at: f64,
        more: &[(&str, Option<String>)],
    ) -> Result<()> {
        let mut cells: Vec<(&str, &dyn rusqlite::ToSql)> =
            vec![("session_id", &segment.id), ("role", &role), ("content", &content), ("timestamp", &at)];
        cells.extend(more.iter().map(|(name, value)| (*name, value as _)));
        let row = self.messages.insert(&cells)?;
        segment.rows.push(row);
        segment.characters += content.len() as i64;
        // Each request carries Hermes' own prompt, and all that was said so far.
        segment.input_tokens += if role == "assistant" { 11_000 + segment.characters } else { 0 };
        Ok(())
    }

    fn end(&self, segment: &Segment, story: &Story, end: Option<(f64, &str)>) -> Result<()> {
        let is_priced = !story.model.as_deref().is_some_and(|model| model.starts_with("local/"));
        let output_tokens = segment.characters / 2;
        let cost = is_priced.then(|| (segment.input_tokens + 5 * output_tokens) as f64 * DOLLARS_PER_TOKEN);
        self.transaction.update_session(
            &segment.id,
            &[
                ("title", &segment.title),
                ("ended_at", &end.map(|(at, _)| at)),
                ("end_reason", &end.map(|(_, reason)| reason)),
                ("message_count", &(segment.rows.len() as i64)),
                ("tool_call_count", &segment.calls),
                ("input_tokens", &segment.input_tokens),
                ("output_tokens", &output_tokens),
                ("cache_read_tokens", &(segment.input_tokens * segment.calls / (segment.calls + 2))),
                ("estimated_cost_usd", &cost),
            ],
        )
    }
}
