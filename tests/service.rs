//! The service, as a further kind of source would meet it: every request and answer goes through JSON.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use petasos::action::Flag;
use petasos::action::cleanup::{Disposal, PruneRequest, Reach};
use petasos::doctor::{Depth, RecoverRequest};
use petasos::export::{ExportRequest, Format, Selection};
use petasos::model::Filter;
use petasos::query::insights::Booking;
use petasos::query::search::{Query, Sort};
use petasos::query::tool_uses::Sought;
use petasos::query::{Extent, ListRequest, Naming};
use petasos::service::questions::Step;
use petasos::service::{
    About, Backend, Call, Capability, Choice, Event, JournalMode, Service, Source, Sources, actions, decode,
    encode, questions,
};
use petasos::turn::{self, DirectOptions, EngineChoice, Target};
use petasos::{Cancel, Clock, Error, ErrorKind, NextStep, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::Sandbox;

const DOCKER: &str = "20260601_091228_ee65f5";
const DELEGATOR: &str = "20260617_150021_dfa36d";
const CHAIN_TIP: &str = "20260709_180557_b904ce";

fn service(sandbox: &Sandbox) -> Service {
    Service::new(sandbox.library_home(), Duration::ZERO, Clock::system())
}

/// A source that stands for another, as one on another machine would.
struct Relay {
    about: About,
    service: Service,
    /// The names of the requests that have come.
    seen: Arc<Mutex<BTreeSet<String>>>,
}

impl Relay {
    fn of(sandbox: &Sandbox) -> Self {
        let service = service(sandbox);
        Self { about: About::clone(&service.catalog().current()), service, seen: Arc::default() }
    }

    fn send<T: Serialize + DeserializeOwned>(&self, request: T) -> Result<T> {
        let json = encode(&request)?;
        self.seen.lock().unwrap().insert(json.split('"').nth(1).unwrap().into());
        decode(&json)
    }
}

/// Every field must arrive, also those that the JSON of the command line leaves out.
fn send_back<T: Serialize + DeserializeOwned + Debug>(answer: Result<T>) -> Result<T> {
    let arrived: Result<T> = decode(&encode(&answer).unwrap()).unwrap();
    let lines = |it: &Result<T>| {
        // A hash map has no order.
        let mut lines: Vec<_> = format!("{it:#?}").lines().map(str::to_owned).collect();
        lines.sort();
        lines
    };
    let (sent, got) = (lines(&answer), lines(&arrived));
    assert!(sent == got, "lost: {:?}", sent.iter().filter(|line| !got.contains(line)).collect::<Vec<_>>());
    arrived
}

impl Backend for Relay {
    fn about(&self) -> &About {
        &self.about
    }

    fn answer(&self, question: questions::Any, call: &mut Call) -> Result<questions::AnyAnswer> {
        send_back(self.service.catalog().current().answer(self.send(question)?, call))
    }

    fn perform(&self, action: actions::Any, call: &mut Call) -> Result<actions::AnyAnswer> {
        send_back(self.service.perform(&self.service.catalog().current(), self.send(action)?, call))
    }
}

#[test]
fn every_operation_works_through_json() {
    let sandbox = Sandbox::latest();
    std::fs::create_dir_all(sandbox.home.join("profiles/lab")).unwrap();
    sandbox.script("hermes", "exit 0");
    let relay = Relay::of(&sandbox);
    let (seen, service, source) = (relay.seen.clone(), relay.service.clone(), Source::new(relay));
    let call =
        &mut Call::new(Cancel::default(), |event| _ = decode::<Event>(&encode(&event).unwrap()).unwrap());
    call.terminal = Some(|command| command.status().map(|status| u8::from(!status.success())));
    macro_rules! ask { ($($request:tt)*) => { source.ask(questions::$($request)*, call).unwrap() } }
    macro_rules! act { ($($request:tt)*) => { service.act(&source, actions::$($request)*, call).unwrap() } }
    let (id, names) = (|| DOCKER.to_owned(), || vec![DOCKER.to_owned()]);

    let listing = ask!(List { request: ListRequest::default(), limit: None });
    assert_eq!(
        listing.rows.iter().map(|it| it.conversation.id.clone()).collect::<Vec<_>>(),
        sandbox.ids(&["list", "--limit", "-1"])
    );
    assert_eq!(ask!(Count { request: ListRequest::default() }).conversations, listing.rows.len() as u64);
    let segments = ask!(Find { name: CHAIN_TIP.into(), naming: Naming::Plain }).conversation.segments;
    let entries = ask!(Outline { segments: segments.clone(), extent: Extent::Whole }).entries().to_vec();
    assert_eq!(ask!(Messages { entries: entries.clone() }).len(), entries.len());
    let query = Query::parse(
        "docker -zeppelin since:banana",
        Filter::default(),
        &Clock::system(),
        &sandbox.environment(),
    );
    let found =
        ask!(Search { id: 1, query, sort: Sort::Relevance, hits: None, limit: None, step: Step::All });
    assert!(found.rows.iter().any(|it| it.conversation.id == DOCKER));
    ask!(StartingWith { start: "2026".into(), limit: 3 });
    ask!(Latest { here: "/".into() });
    ask!(StoredSources {});
    ask!(Vocabulary {});
    ask!(Tree { name: CHAIN_TIP.into() });
    ask!(TreeRows { name: CHAIN_TIP.into() });
    let outline = questions::Outline { segments: segments.clone(), extent: Extent::Start };
    assert_eq!(ask!(OutlineWithMessages { outline, at: petasos::query::Anchor::Start, reach: 2 }).1.len(), 2);
    ask!(LiveEntries { segment: id() });
    ask!(WhyIncomplete { segments });
    ask!(Stats {});
    ask!(FindAll { names: vec!["Fix Docker build".into()] });
    ask!(WithTitleLike { name: "docker".into(), limit: 2 });
    ask!(Contents { id: id() });
    ask!(Activity { since: 0.0, filter: Filter::default() });
    ask!(Jobs { only: None, runs: 3 });
    ask!(ToolUses { sought: Sought::Commands(None), within: None, filter: Filter::default(), limit: None });
    act!(SetView { name: "mine".into(), query: Some("docker".into()) });
    assert_eq!(ask!(Views {})["mine"], "docker");
    let action = actions::SetNote { id: id(), text: "Pin the image.".into() };
    assert_eq!(ask!(PreviewNote { action: action.clone() }), act!(SetNote { ..action }));
    ask!(Insights { booking: Booking::Activity, days: 9_000, filter: Filter::default() });
    ask!(Status {});
    ask!(Revision {});
    ask!(Warnings {});
    ask!(Presence {});
    ask!(Expiry {});
    ask!(Space { limit: 3 });
    ask!(Footprint {});
    ask!(Examine { depth: Depth::Deep });

    let action = actions::SetTitle { id: id(), title: "Kiln".into() };
    ask!(PreviewTitle { action: action.clone() });
    let (_, reversal) = act!(SetTitle { ..action });
    act!(Revert { reversal });
    assert_ne!(sandbox.json(&["title", DOCKER])["title"], "Kiln");
    let action = actions::Branch { id: id(), at: None, title: None };
    let (title, _) = ask!(PreviewBranch { action: action.clone() });
    let branch = act!(Branch { ..action });
    assert_eq!(branch.title, Some(title));
    ask!(PlanFlag { filter: Filter::default() });
    let action = actions::SetFlag { ids: names(), flag: Flag::Pinned(true), still: None };
    ask!(PreviewFlag { action: action.clone() });
    act!(SetFlag { ..action });

    let (request, file) =
        (ExportRequest::new(Selection::Named(names()), Format::Jsonl), sandbox.path("out.jsonl"));
    ask!(CheckOutputPath { path: file.clone() });
    ask!(PlanExport { request: request.clone() });
    ask!(Export { request, path: Some(file.clone()) });
    ask!(PlanRemoval { choice: Choice::Prune(PruneRequest::default().into()) });
    let choice =
        Choice::Delete { names: names(), reach: Reach::Conversation, wait: Duration::ZERO, force: false };
    let plan = service.plan_removal(&source, choice, call).unwrap();
    let messages = plan.size.messages;
    act!(Remove { plan: plan.clone(), disposal: Disposal::InTrash });
    ask!(PreviewUndo { action: actions::Undo { name: None } });
    assert_eq!(act!(Undo { name: None }).messages, messages);
    let request = ExportRequest::new(Selection::Named(vec![DELEGATOR.into()]), Format::Markdown);
    assert_eq!(
        act!(ExportAndDelete { request, path: sandbox.path("work") }).1.unwrap().unwrap().conversations,
        1
    );
    let to = service.catalog().named("lab").unwrap().id.clone();
    let plan = service.plan_removal(&source, Choice::Move { names: names(), to: to.clone() }, call).unwrap();
    assert_eq!(act!(Move { plan, to }).size.messages, messages);
    let ids = ask!(Trash { names: Vec::new() }).into_iter().map(|entry| entry.id).collect();
    assert_eq!(act!(EmptyTrash { ids }).len(), 2);
    let action = actions::Import { files: vec![Some(file)], agent: None, update: false };
    ask!(PreviewImport { action: action.clone() });
    assert_eq!(act!(Import { ..action }).imported, 1);

    ask!(FindHermes {});
    let (overrides, arguments) = Default::default();
    let resume = ask!(PlanResume { id: id(), restore_cwd: true, overrides, arguments });
    let chat = act!(BeginResume { resume });
    assert_eq!(act!(RunChat { chat }).0, Ok(0));
    let chat = act!(BeginConversation { title: Some("Never begun".into()) });
    act!(AbandonChat { chat });
    sandbox.error(&["show", "Never begun"], 1, "not_found");
    let mut action = actions::BeginLaunch { overrides: Default::default(), arguments: vec!["--tui".into()] };
    action.overrides.add_setting("agent.max_turns=20").unwrap();
    assert_eq!(ask!(PlanLaunch { action: action.clone() }).1.settings, ["agent.max_turns"]);
    act!(BeginLaunch { ..action });
    let mut options = DirectOptions::default();
    options.base_url = Some("not an address".into());
    let request = turn::Request::new("Hello", Target::New, EngineChoice::Direct(options));
    let planned = source.ask(questions::PlanTurn { request: request.clone() }, call).map(|plan| plan.created);
    let failure = service.act(&source, actions::RunTurn { request }, call).unwrap_err();
    assert!(planned == Ok(true) || planned == Err(failure), "{planned:?}");
    let approval = serde_json::from_str(r#"{"command": "rm", "reason": "", "run_id": "r"}"#).unwrap();
    service.act(&source, actions::Approve { approval, allow: true }, call).unwrap_err();

    let file = ask!(BackupPath { file: Some(sandbox.path("backup.db")) });
    act!(Backup { file: Some(file.clone()) });
    let retain = 1.try_into().unwrap();
    act!(BackupAndThin { retain });
    assert!(ask!(Backups {}).contains(&ask!(PlanThinning { retain })[0]));
    sandbox.json(&["delete", CHAIN_TIP, "-y"]);
    let plan = ask!(PlanBringBack { file: file.clone(), names: vec![CHAIN_TIP.into()] });
    assert_eq!(act!(BringBack { file: file.clone(), plan }).restored.len(), 1);
    sandbox.seed().message(DOCKER, "user", "ghp_0123456789abcdefGHIJ", 2.0);
    let keys = ask!(Secrets {}).findings.into_iter().map(|it| it.key).collect();
    assert_eq!(act!(Scrub { keys, all_profiles: false, force: false }).scrubbed, 1);
    ask!(CheckBackup { file: file.clone() });
    act!(Restore { file: file.clone(), force: false });
    let recovery = act!(Recover { request: RecoverRequest::new(file) });
    act!(WriteReport { text: recovery.sessions.to_string(), path: sandbox.path("report.json") });
    let action = actions::Keep { which: petasos::action::kept::Which::All };
    assert_eq!(ask!(PreviewKeep { action: action.clone() }), act!(Keep { ..action }));
    act!(RestoreKept { ids: names() });
    let elsewhere = Sandbox::empty();
    elsewhere.seed().chat("pulled", 1.0, "");
    let other = Relay { seen: seen.clone(), ..Relay::of(&elsewhere) };
    assert_eq!(
        service
            .pull(&Source::new(other), petasos::action::kept::Which::All, &source, false, call)
            .unwrap()
            .added,
        1
    );
    let action = actions::SetTags { ids: names(), tags: vec!["work".into()], is_on: true };
    assert_eq!(ask!(PreviewTags { action: action.clone() }), act!(SetTags { ..action }));
    let action = actions::Maintain { rules: Default::default() };
    assert_eq!(ask!(PreviewMaintain { action: action.clone() }), act!(Maintain { ..action }));
    sandbox.script("systemctl", "exit 0");
    sandbox.script("launchctl", "exit 0");
    sandbox.script("crontab", "exit 0");
    let action = actions::Schedule { program: "/bin/true".into() };
    assert_eq!(ask!(PreviewSchedule { action: action.clone() }), act!(Schedule { ..action }));
    act!(NoteFailedMaintenance { error: Error::usage("a mistake") });
    act!(Unschedule {});
    let (plan, _) = ask!(PlanRepair {});
    act!(Repair { plan, force: false });
    act!(Optimize { force: false });
    act!(SetJournalMode { mode: JournalMode::Delete, force: false, dry_run: false });
    act!(WriteDeleteSetting {});
    let folder = act!(FindLocalFolder { preferred: Some(sandbox.path("local")) });
    assert_eq!(act!(Relocate { folder, force: false, dry_run: true }).len(), 1);

    let all =
        [include_str!("../src/service/questions.rs"), include_str!("../src/service/actions.rs")].concat();
    let line = regex::Regex::new(r"(?m)^    (?:Browse|Change|Chat|Maintain): (\w+)").unwrap();
    assert_eq!(*seen.lock().unwrap(), line.captures_iter(&all).map(|it| it[1].to_owned()).collect());
}

#[test]
fn an_error_keeps_its_next_step_and_a_cancelled_call_does_nothing() {
    let sandbox = Sandbox::latest();
    let (source, cancel) = (Source::new(Relay::of(&sandbox)), Cancel::default());
    cancel.cancel();
    let action = actions::SetTitle { id: DOCKER.into(), title: "Kiln".into() };
    let stopped = sandbox.untouched(|| service(&sandbox).act(&source, action, &mut Call::new(cancel, drop)));
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Interrupted);

    std::fs::write(sandbox.store(), [1; 4096]).unwrap();
    let error: Error = source.ask(questions::Stats {}, &mut Call::default()).unwrap_err();
    assert!(error.advice().offers(NextStep::Doctor), "{error:?}");
}

#[test]
fn two_sources_of_one_name_keep_their_rows_apart_and_one_that_fails_hides_no_other() {
    let (one, other) = (Sandbox::latest(), Sandbox::latest());
    let sources = Sources(vec![service(&one).catalog().current(), Source::new(Relay::of(&other))]);
    assert_eq!(sources[0].name, sources[1].name);
    let (list, call) =
        (questions::List { request: ListRequest::default(), limit: None }, &mut Call::default());
    let rows = sources.ask(list.clone(), call).unwrap().answer.rows;
    let twins: Vec<_> = rows.iter().map(|it| it.conversation.clone()).filter(|it| it.id == DOCKER).collect();
    assert_ne!(twins[0].key(), twins[1].key());
    let action = actions::SetTitle { id: DOCKER.into(), title: "Kiln".into() };
    one.untouched(|| service(&one).act(&sources.holding(&twins[1]).unwrap(), action, call).unwrap());
    assert_eq!(other.json(&["title", DOCKER])["title"], "Kiln");
    assert_eq!(
        Sources(vec![sources[0].clone()]).holding(&twins[1]).err().unwrap().kind(),
        ErrorKind::NotFound
    );

    std::fs::write(one.store(), [1; 4096]).unwrap();
    let partial = sources.ask(list, call).unwrap();
    assert_eq!((partial.answer.rows.len(), partial.failures.len()), (rows.len() / 2, 1));
}

#[test]
fn a_source_gets_no_request_for_which_it_lacks_the_capability() {
    let sandbox = Sandbox::latest();
    let mut relay = Relay::of(&sandbox);
    relay.about.capabilities = vec![Capability::Browse];
    let (seen, source, call) = (relay.seen.clone(), Source::new(relay), &mut Call::default());
    let refusal = service(&sandbox).act(&source, actions::Undo { name: None }, call).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Unsupported);
    let both = Sources(vec![source, service(&sandbox).catalog().current()]);
    let footprints = both.ask_each(questions::Footprint {}, call).unwrap();
    assert_eq!((footprints.answer.len(), footprints.failures.len(), seen.lock().unwrap().len()), (1, 0, 0));
}

#[test]
fn a_pull_does_not_count_what_was_deleted_before_it_was_sent() {
    let (here, elsewhere) = (Sandbox::empty(), Sandbox::empty());
    elsewhere.seed().chat("stays", 1.0, "").chat("goes", 2.0, "");
    let (ours, theirs) = (service(&here), Source::new(Relay::of(&elsewhere)));
    let call = &mut Call::new(petasos::Cancel::default(), |event| {
        if matches!(event, petasos::service::Event::Progress(it) if it.step == "keeping conversations") {
            elsewhere.let_hermes_delete("id = 'goes'");
        }
    });
    let all = petasos::action::kept::Which::All;
    let done = ours.pull(&theirs, all, &ours.catalog().current(), false, call).unwrap();
    assert_eq!((done.added, done.updated, here.ids(&["list"])), (1, 0, vec!["stays".into()]));
    assert!(done.warnings[0].message().starts_with("goes was deleted"), "{:?}", done.warnings);
}
