//! How the `direct` engine finds its endpoint, and where a key may go.

use super::model::refusal;
use super::*;

const KEY: &str = "sk-made-up-4711";

fn ask<'a>(more: &[&'a str]) -> Vec<&'a str> {
    with(vec!["--engine", "direct", "-z", "hi"], more)
}

#[test]
fn each_way_to_configure_an_endpoint_is_read_as_people_save_it() {
    let mut rig = Rig::new();
    rig.sandbox.set("MINE", "stale").set("http_proxy", "http://127.0.0.1:1");
    let env = format!("\u{feff}# don't share\r\nexport MINE=\"{KEY}\" # mine\r\nNOTE=two words\r\n");
    fs::write(rig.home.join(".env"), env).unwrap();
    for config in [
        "\u{feff}# mine\r\nmodel:\r\n  provider: custom # local\r\n  default: 'm'\r\n  base_url: URL/\r\n  api_key: ${MINE}\r\n",
        "model: {provider: mine, model: m}\nproviders: {mine: {api: 'URL', key_env: MINE}}",
        "model: {provider: 'custom:my-box'}\ncustom_providers:\n- {name: My Box, base_url: 'URL', api_key: '${MINE}', model: m}",
        "model: {default: m, base_url: 'URL', key_env: MINE, api_mode: chat_completions}",
    ] {
        rig.configure(config);
        rig.json(&ask(&[]));
        let request = rig.model.last();
        assert_eq!((&*request.path, request.key.as_deref()), ("/v1/chat/completions", Some(KEY)), "{config}");
        assert_eq!(request.body["model"], "m");
    }
    rig.configure("model: bare");
    let reply =
        rig.json(&ask(&["--set", &format!("model.base_url={}", rig.model.url), "--api-key-env", "MINE"]));
    assert_eq!((reply["model"].as_str(), rig.model.last().key.as_deref()), (Some("bare"), Some("stale")));
}

#[test]
fn a_key_goes_only_to_its_own_endpoint() {
    let (mut rig, other) = (Rig::new(), Model::start());
    rig.sandbox.set("OPENAI_API_KEY", KEY).set("OPENROUTER_API_KEY", KEY);
    rig.configure(&format!("model: {{provider: custom, default: m, base_url: 'URL', api_key: {KEY}}}"));
    rig.json(&ask(&["--base-url", &other.url]));
    rig.model.will_send(refusal(&format!("307 Moved\r\nLocation: {}/chat/completions", other.url), ""));
    assert!(rig.error(&ask(&[]), 1, "turn_failed").contains("redirect"));
    rig.sandbox.set("CUSTOM_BASE_URL", &other.url);
    rig.json(&ask(&[]));
    rig.configure("model: {provider: openrouter, default: m}");
    rig.json(&ask(&["--set", &format!("model.base_url={}", other.url)]));
    assert_eq!(
        other.requests().into_iter().map(|request| request.key).collect::<Vec<_>>(),
        [None, None, None]
    );

    rig.sandbox.set("OPENROUTER_BASE_URL", rig.model.url.clone());
    rig.json(&ask(&[]));
    assert_eq!(rig.model.last().key.as_deref(), Some(KEY));
}

#[test]
fn a_key_is_never_shown_or_stored() {
    let rig = Rig::new();
    let config = format!("model:\n  default: m\n  base_url: URL?token={KEY}\n  api_key: {KEY}\n");
    rig.configure(&config);
    rig.json(&ask(&[]));
    rig.model.will_send(refusal("401 Unauthorized", &format!("bad key {KEY}")));
    let mut said = rig.error(&ask(&["--usage-file", "usage"]), 1, "turn_failed");
    assert!(said.contains("bad key [hidden]"), "{said}");
    said += &rig.error(&ask(&["--api-key-env", KEY]), 2, "usage");
    rig.configure(&config.replace("api_key: ", "api_key: \""));
    said += &rig.error(&ask(&[]), 1, "unsupported");
    said += &(rig.log() + &fs::read_to_string(rig.path("work/usage")).unwrap());
    said += &rig.value::<String>("SELECT billing_base_url FROM sessions");
    assert!(!said.contains(KEY), "{said}");
}

#[test]
fn settings_that_the_engine_cannot_use_are_refused_first() {
    let rig = Rig::new();
    let bomb: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for (config, code, kind, cause) in [
        (
            "model: {provider: anthropic, default: m}",
            1,
            "unsupported",
            "cannot speak to the provider anthropic",
        ),
        (
            "{model: {provider: mine, default: m}, providers: {mine: {base_url: 'URL', api_mode: codex_responses}}}",
            1,
            "unsupported",
            "codex_responses",
        ),
        ("model: {default: m, base_url: 'URL/anthropic'}", 1, "unsupported", "anthropic_messages"),
        ("", 1, "unsupported", "no endpoint"),
        ("model: [", 1, "unsupported", "line 1"),
        ("model: {base_url: 'URL'}", 2, "usage", "no model"),
        ("model: {default: m, base_url: 'URL', api_key: '${ABSENT}'}", 2, "usage", "ABSENT is not set"),
        ("model: {default: m, base_url: 'localhost:80'}", 2, "usage", "not valid"),
        (&format!("a0: &a0 x\n{bomb}"), 1, "too_large", "aliases"),
        (&"#".repeat((4 << 20) + 1), 1, "too_large", "4 MiB"),
    ] {
        rig.configure(config);
        let said = rig.untouched(|| rig.error(&ask(&[]), code, kind));
        assert!(said.contains(cause), "{said}");
    }
    assert_eq!(rig.asked(), 0);
    rig.json(&ask(&["--base-url", &rig.model.url, "-m", "m"]));
}

#[test]
fn a_configured_key_does_not_follow_an_override_to_another_origin() {
    let (mut rig, other) = (Rig::new(), Model::start());
    rig.sandbox.set("MINE", KEY);
    fs::write(rig.path("work/other.yaml"), format!("model: {{base_url: '{}'}}", other.url)).unwrap();
    let (moved, entry) =
        (format!("model.base_url={}", other.url), format!("providers.mine.api={}", other.url));
    let plain = "model: {default: m, base_url: 'URL', api_key: '${MINE}', default_headers: {Authorization: 'Bearer ${MINE}'}}";
    let named = "model: {provider: mine, default: m}\nproviders: {mine: {api: 'URL', key_env: MINE}}";
    for (config, change, key) in [
        (plain, &["--set", &moved][..], None),
        (plain, &["--config", "other.yaml"], None),
        (named, &["--set", &entry], None),
        (plain, &["--set", &moved, "--set", "model.api_key=theirs"], Some("theirs")),
        (named, &["--set", &entry, "--set", "providers.mine.key_env=MINE"], Some(KEY)),
    ] {
        rig.configure(config);
        rig.json(&ask(change));
        assert_eq!(other.last().key.as_deref(), key, "{change:?}");
    }
    assert_eq!(other.requests().len(), 5);
    rig.configure(&format!("model: {{provider: a, default: m}}\nproviders: {{a: {{api: '{}'}}, b: {{api: 'URL', key_env: MINE}}}}", other.url));
    rig.json(&ask(&["--provider", "b", "--set", &format!("providers.b.api={}", other.url)]));
    assert_eq!(other.last().key, None);
    let unchosen = named.replace("provider: mine, ", "");
    for (config, change) in [(plain, "model.default=n"), (&unchosen, "model.provider=mine")] {
        rig.configure(config);
        rig.json(&ask(&["--set", change]));
        assert_eq!(rig.model.last().key.as_deref(), Some(KEY), "{change}");
    }
}
