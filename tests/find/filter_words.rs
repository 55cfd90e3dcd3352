//! The one filter language of searches, commands and rules.

use serde_json::json;

use super::T;
use crate::support::{Sandbox, now};

const RUN: &str = "cron_aaaaaaaaaaaa_20260101_060000";

fn four() -> Sandbox {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    for (id, at, cells) in [
        ("cli", now(), "estimated_cost_usd = 1.5, model = 'big'"),
        ("chat", T + 2.0, "source = 'telegram', estimated_cost_usd = 1, model = 'small'"),
        ("app", T + 1.0, "source = 'MyApp', title = 'a,b'"),
        (RUN, T, "source = 'cron', title = 'Disk check · Jan 01'"),
    ] {
        seed.session(id, at, &format!("{cells}, ended_at = started_at")).message(id, "user", "kiln", at);
    }
    let call = json!([{ "function": { "name": "patch", "arguments": "{\"path\": \"terminal\"}" } }]);
    seed.message("chat", "assistant", "kiln", T).with(&format!("tool_calls = '{call}'"));
    seed.message(RUN, "tool", "kiln", T).with("tool_name = 'terminal'");
    drop(seed);
    sandbox.json(&["tag", "app", "work"]);
    sandbox
}

#[test]
fn each_word_means_the_same_in_a_search_a_list_a_prune_and_a_rule() {
    let sandbox = four();
    for (words, expected) in [
        ("-source:cron", &["cli", "chat", "app"][..]),
        ("NOT source:cron -source:CLI", &["chat", "app"]),
        ("source:cli,Telegram", &["cli", "chat"]),
        ("-source:cli,telegram", &["app", RUN]),
        ("source:myapp", &["app"]),
        ("model:big,small -model:sm", &["cli"]),
        ("title:a,b", &["app"]),
        ("-tag:work -job:disk", &["cli", "chat"]),
        ("job:aaaaaaaaaaaa", &[RUN]),
        ("job:\"disk CHECK\"", &[RUN]),
        ("tool:Terminal", &[RUN]),
        ("tool:patch,terminal", &["chat", RUN]),
        ("-tool:patch cost:>=1", &["cli"]),
        ("cost:>1", &["cli"]),
        ("cost:>0 cost:<$1.5", &["chat"]),
        ("since:yesterday", &["cli"]),
        ("-since:monday source:cli,myapp", &["app"]),
    ] {
        assert_eq!(sandbox.ids(&["search", "--", words]), expected, "{words}");
        assert_eq!(sandbox.ids(&["search", "--sort", "active", "--", "kiln", words]), expected, "{words}");
        assert_eq!(sandbox.ids(&["list", "--filter", words]), expected, "{words}");
        assert_eq!(
            sandbox.json(&["insights", "--days", "0", "--filter", words])["total_sessions"],
            expected.len()
        );
        assert_eq!(
            sandbox.json(&["prune", "--dry-run", "--filter", words])["conversations"],
            expected.len(),
            "{words}"
        );
        sandbox.settings(format!("[[rule]]\naction = 'keep'\nfilter = '{words}'"));
        assert_eq!(
            sandbox.json(&["maintain", "--dry-run"])["rules"][0]["conversations"],
            expected.len(),
            "{words}"
        );
    }
    assert_eq!(sandbox.ids(&["list", "--source", "telegram,cron"]), ["chat", RUN]);
    assert!(sandbox.ids(&["list", "--source", "cli", "--filter", "source:cron"]).is_empty());
    assert_eq!(sandbox.ids(&["search", "--", "kiln -role:user"]), ["chat", RUN]);
    assert_eq!(sandbox.ids(&["search", "kiln role:tool,system"]), [RUN]);
}

#[test]
fn a_word_that_makes_no_sense_is_a_usage_error() {
    let sandbox = four();
    for words in [
        "cost:1",
        "cost:>lots",
        "cost:>-1",
        "source:cli,",
        "-is:red",
        "is:pinned,red",
        "-since:soon",
        "source:cli source:cron",
    ] {
        sandbox.error(&["search", "--", "kiln", words], 2, "usage");
        sandbox.error(&["prune", "-y", "--filter", words], 2, "usage");
    }
    for words in [
        "",
        "kiln",
        "role:user",
        "model:big OR tag:work",
        "tool:",
        "-is:kept",
        "before:3m",
        "-job:dsik",
        "-source:crno",
        "-tool:patch,termnal",
        "-tag:wrok",
        "-in:/nowhere",
        r#"-tool:"patch","terminal""#,
    ] {
        sandbox.error(&["prune", "-y", "--filter", words], 2, "usage");
    }
    std::fs::write(sandbox.home.join(".petasos/tags.json"), "{").unwrap();
    sandbox.run(&["prune", "-y", "--filter", "-tag:work"]).exits(1);
    assert_eq!(sandbox.value::<i64>("SELECT count(*) FROM sessions"), 4);
}

#[test]
fn a_preview_repeats_the_filter_and_states_alone_keep_the_usual_age() {
    let sandbox = four();
    let words = "cost:<1.5 -source:cli,sms -tool:patch";
    let said = sandbox.run(&["prune", "--dry-run", "--filter", words]).succeeds().stderr;
    assert!(said.contains(&format!("of any age. The filter is {words}.")), "{said}");
    let said = sandbox.run(&["prune", "--dry-run", "--filter", "-is:pinned"]).succeeds().stderr;
    assert!(said.contains("last active before"), "{said}");
    sandbox.settings("[[rule]]\naction = 'delete'\nafter = '3d'\nfilter = '-job:dsik'");
    assert!(sandbox.run(&["maintain"]).exits(1).stderr.contains("would spare nothing"));
}

#[test]
fn a_job_has_its_untitled_runs_too_and_a_negation_needs_no_quotes() {
    let (sandbox, untitled) = (four(), "cron_aaaaaaaaaaaa_20260102_060000");
    sandbox.seed().chat(untitled, T - 1.0, "source = 'cron'");
    assert_eq!(sandbox.ids(&["list", "--filter", "job:disk"]), [RUN, untitled]);
    assert_eq!(sandbox.ids(&["search", "kiln", "-source:cron,cli,myapp", "--limit", "9"]), ["chat"]);
    assert_eq!(sandbox.ids(&["search", "--regex", "k.ln", "NOT", "source:cron,cli", "-tag:work"]), ["chat"]);
}
