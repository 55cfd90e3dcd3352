//! The headers and the fields that Hermes' settings add to a request.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value, json};

use super::reasoning::{EFFORTS, Style, is_at};
use super::route::{Route, cannot_honour};
use super::settings::{Entry, Settings, is_off};
use crate::config::Node;
use crate::{Error, Result};

const ROUTING: [&str; 6] = ["only", "ignore", "order", "sort", "require_parameters", "data_collection"];

/// Refuses what would change Hermes' request in a way that is not copied here.
pub(super) fn check(settings: &Settings, route: &Route, model: &str) -> Result<()> {
    let is_other_than = |key, usual: &[&str]| {
        settings.config.at(key).and_then(Node::text).is_some_and(|it| !usual.contains(&&*it.to_lowercase()))
    };
    let has_tiers = ["openai.com", "x.ai"].iter().any(|it| is_at(&route.base_url, it));
    let is_alias = ["model_aliases", "model.aliases"]
        .iter()
        .any(|key| settings.config.at(key).and_then(|it| it.get(model)).is_some());
    let usual_tiers = ["normal", "default", "standard", "off", "none"];
    let affinity =
        settings.text(route.entry.map(|it| it.node), &["session_affinity_header", "sessionAffinityHeader"]);
    let refused = [
        ("model.openai_runtime", is_other_than("model.openai_runtime", &["auto"])),
        ("model.auth_mode", is_other_than("model.auth_mode", &["api_key"])),
        ("agent.service_tier", has_tiers && is_other_than("agent.service_tier", &usual_tiers)),
        ("model_aliases", is_alias),
        ("session_affinity_header", affinity.is_some()),
    ];
    refused.iter().find(|(_, applies)| *applies).map_or(Ok(()), |(name, _)| Err(cannot_honour(name)))
}

/// `has_own_headers` says that those in `model` are meant for this address.
pub(super) fn headers(
    settings: &Settings,
    route: &Route,
    model: &str,
    has_own_headers: bool,
) -> Result<HeaderMap> {
    let of_model = ["default_headers", "extra_headers"]
        .into_iter()
        .filter(|_| has_own_headers)
        .filter_map(|name| settings.model_section()?.get(name));
    let of_entry = settings
        .entries_at(&route.base_url)
        .filter_map(|it| it.node.get("extra_headers"))
        .find(|it| it.is_true());
    let mut headers = if is_at(&route.base_url, "openrouter.ai") {
        for_openrouter(settings, model)
    } else {
        HeaderMap::new()
    };
    for (name, value) in
        of_model.chain(of_entry).flat_map(Node::entries).filter(|(_, value)| !value.is_null())
    {
        let (name, value) =
            (name.text().unwrap_or_default(), settings.variables.expand(value.text().unwrap_or_default()));
        let refusal = |cause| {
            Error::usage(format!("the header {name:?} cannot be sent"))
                .because(cause)
                .with_hint("correct it in config.yaml")
        };
        if value.contains("${") {
            return Err(refusal("it names a variable that is not set"));
        }
        let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, value) = pair.ok_or_else(|| refusal("it has a character that HTTP does not allow"))?;
        headers.insert(name, value);
    }
    Ok(headers)
}

/// Hermes has OpenRouter answer a repeated request from its cache, unless that is switched off.
fn for_openrouter(settings: &Settings, model: &str) -> HeaderMap {
    let chosen = |variable, key| {
        settings.variables.get(variable).map(Node::Plain).or_else(|| settings.config.at(key).cloned())
    };
    let mut headers = HeaderMap::new();
    if !is_off(chosen("HERMES_OPENROUTER_CACHE", "openrouter.response_cache").as_ref()) {
        let seconds = chosen("HERMES_OPENROUTER_CACHE_TTL", "openrouter.response_cache_ttl")
            .and_then(|it| it.text()?.parse().ok());
        headers.insert("x-openrouter-cache", HeaderValue::from_static("true"));
        headers.insert("x-openrouter-cache-ttl", seconds.unwrap_or(300_u32).into());
    }
    if model.to_lowercase().contains("claude") {
        headers
            .insert("x-anthropic-beta", HeaderValue::from_static("fine-grained-tool-streaming-2025-05-14"));
    }
    headers
}

/// The level that the user has set for this model.
pub(super) fn effort(settings: &Settings, model: &str) -> Result<Option<&'static str>> {
    let setting = settings
        .for_model("agent.reasoning_overrides", model)
        .or(settings.config.at("agent.reasoning_effort"));
    let Some(setting) = setting else { return Ok(None) };
    let word = setting
        .get("effort")
        .unwrap_or(setting)
        .text()
        .map(|it| settings.variables.expand(it).to_lowercase());
    match EFFORTS.into_iter().find(|it| Some(*it) == word.as_deref()) {
        _ if is_off(Some(setting))
            || is_off(setting.get("enabled"))
            || word.as_deref() == Some("disabled") =>
        {
            Ok(Some("none"))
        }
        // Hermes passes on any word that comes in a mapping, and passes over an unknown one that stands alone.
        None if setting.get("effort").is_some() && word.is_some() => {
            Err(cannot_honour("agent.reasoning_effort"))
        }
        level => Ok(level),
    }
}

/// The fields for a provider's own ways, and then those that the user wrote out, which win and are never dropped.
pub(super) fn fields(
    settings: &Settings,
    route: &Route,
    model: &str,
    effort: Option<&str>,
) -> [Map<String, Value>; 2] {
    let mut usual =
        route.provider.map_or(Style::Custom, |it| it.style).fields(effort, model, &route.base_url);
    if let Some(limit) = route.provider.and_then(|it| it.max_tokens) {
        usual["max_tokens"] = limit.into();
    }
    let mut written = json!({});
    if let Some(size) =
        settings.config.at("model.ollama_num_ctx").filter(|it| it.is_true() && route.provider.is_none())
    {
        written["options"] = json!({"num_ctx": settings.json(size)});
    }
    if route.provider.is_some_and(|it| it.style == Style::OpenRouter)
        || is_at(&route.base_url, "openrouter.ai")
    {
        let (all, own) =
            (settings.config.get("provider_routing"), settings.for_model("provider_routing.models", model));
        let chosen = |name: &'static str| {
            let value = [own, all].into_iter().flatten().find_map(|it| it.get(name))?;
            value.is_true().then(|| (name.into(), settings.json(value)))
        };
        let routing: Map<_, _> = ROUTING.into_iter().filter_map(chosen).collect();
        if !routing.is_empty() {
            written["provider"] = routing.into();
        }
    }
    let serves = |entry: &Entry| {
        let mut listed = entry
            .node
            .get("models")
            .into_iter()
            .flat_map(|it| it.entries().iter().map(|(name, _)| name).chain(it.items()));
        let own = settings.text(Some(entry.node), &["model", "default_model"]);
        own.is_none_or(|own| own.eq_ignore_ascii_case(model)) || listed.any(|it| it.text() == Some(model))
    };
    let twin = settings.entries_at(&route.base_url).filter(serves).find_map(|it| it.node.get("extra_body"));
    let [usual, mut written] = [usual, written].map(object);
    for extra in twin
        .into_iter()
        .chain(route.entry.filter(|_| route.is_named).and_then(|it| it.node.get("extra_body")))
        .filter(|_| route.provider.is_none())
    {
        written.extend(object(settings.json(extra)));
    }
    [usual, written]
}

fn object(value: Value) -> Map<String, Value> {
    if let Value::Object(fields) = value { fields } else { Map::new() }
}
