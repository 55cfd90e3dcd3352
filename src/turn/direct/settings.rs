//! The parts of `config.yaml` that describe endpoints, in each of the spellings that Hermes takes.

use reqwest::Url;
use serde_json::Value;

use crate::config::{Node, Variables};
use crate::{Error, Result};

pub(super) struct Settings<'a> {
    pub(super) config: Node,
    pub(super) variables: &'a Variables<'a>,
}

/// An item of `providers` or of `custom_providers`.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    /// Its key under `providers`.
    pub(super) key: Option<&'a str>,
    pub(super) node: &'a Node,
}

impl Entry<'_> {
    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.key
            .into_iter()
            .chain(self.node.first_text(&["name"]))
            .map(|name| name.to_lowercase().replace(' ', "-"))
    }

    pub(super) fn is_enabled(&self) -> bool {
        !is_off(self.node.get("enabled"))
    }
}

pub(super) fn is_off(setting: Option<&Node>) -> bool {
    setting.and_then(Node::text).is_some_and(|it| ["false", "0", "no", "off"].contains(&&*it.to_lowercase()))
}

impl Settings<'_> {
    pub(super) fn text(&self, section: Option<&Node>, names: &[&str]) -> Option<String> {
        section?.first_text(names).map(|text| self.variables.expand(text))
    }

    pub(super) fn model_section(&self) -> Option<&Node> {
        self.config.get("model")
    }

    /// `model.default` can be a mapping with a model and a provider.
    fn nested(&self) -> Option<&Node> {
        ["default", "model", "name"]
            .iter()
            .filter_map(|name| self.model_section()?.get(name))
            .find(|it| !it.entries().is_empty())
    }

    pub(super) fn model(&self) -> Option<String> {
        (self.text(Some(&self.config), &["model"]))
            .or_else(|| self.text(self.nested(), &["model", "default"]))
            .or_else(|| self.text(self.model_section(), &["default", "model", "name"]))
    }

    pub(super) fn provider(&self) -> String {
        let own = self.text(self.model_section(), &["provider"]);
        (own.clone().filter(|it| it != "auto"))
            .or_else(|| self.text(self.nested(), &["provider"]))
            .or(own)
            .or_else(|| self.text(Some(&self.config), &["provider"]))
            .or_else(|| self.variables.get("HERMES_INFERENCE_PROVIDER"))
            .map_or("auto".into(), |name| name.to_lowercase())
    }

    pub(super) fn base_url(&self) -> Option<String> {
        (self.text(self.model_section(), &["base_url"]))
            .or_else(|| self.text(Some(&self.config), &["base_url", "api_base"]))
            .or_else(|| self.text(self.model_section(), &["api_base"]))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let keyed = self.config.get("providers").map(Node::entries).unwrap_or_default();
        let listed = self.config.get("custom_providers").map(Node::items).unwrap_or_default();
        let keyed = keyed.iter().map(|(key, node)| Entry { key: key.text(), node });
        keyed.chain(listed.iter().map(|node| Entry { key: None, node }))
    }

    pub(super) fn url_of(&self, entry: Entry) -> Option<String> {
        self.text(Some(entry.node), &["api", "url", "base_url", "baseUrl"])
    }

    /// Those for this address. Hermes applies them whichever way it came by the address.
    pub(super) fn entries_at(&self, url: &Url) -> impl Iterator<Item = Entry<'_>> {
        self.entries().filter(move |it| {
            it.is_enabled()
                && self.url_of(*it).is_some_and(|own| parse_url(&own).is_ok_and(|own| own == *url))
        })
    }

    /// The value under a model's name in a mapping, with or without its maker, and with dots or dashes.
    pub(super) fn for_model(&self, key: &str, model: &str) -> Option<&Node> {
        let plain = |name: &str| name.rsplit('/').next().unwrap_or(name).to_lowercase().replace('.', "-");
        let mapping = self.config.at(key)?;
        let alike =
            || mapping.entries().iter().find(|(name, _)| name.text().map(plain) == Some(plain(model)));
        mapping.get(model).or_else(|| alike().map(|(_, value)| value))
    }

    /// As Hermes reads it, which is as YAML 1.1.
    pub(super) fn json(&self, node: &Node) -> Value {
        match node {
            Node::Map(entries) => {
                entries.iter().map(|(key, value)| (key.text().unwrap_or(""), self.json(value))).collect()
            }
            Node::List(items) => items.iter().map(|item| self.json(item)).collect(),
            _ if node.is_null() => Value::Null,
            Node::Plain(text) if ["true", "yes", "on"].contains(&&*text.to_lowercase()) => true.into(),
            Node::Plain(text) if ["false", "no", "off"].contains(&&*text.to_lowercase()) => false.into(),
            Node::Plain(text) if let Ok(number) = text.parse::<i64>() => number.into(),
            Node::Plain(text)
                if let Some(number) = text.parse().ok().and_then(serde_json::Number::from_f64) =>
            {
                number.into()
            }
            Node::Plain(text) | Node::Quoted(text) => self.variables.expand(text).into(),
        }
    }
}

pub(super) fn parse_url(text: &str) -> Result<Url> {
    let base = text.trim().trim_end_matches('/').trim_end_matches("/chat/completions");
    Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Error::usage("the endpoint's base URL is not valid")
            .with_hint("write it as in http://127.0.0.1:8080/v1")
    })
}
