//! Where Hermes would send a request, and with which key. A key is only ever paired with its own endpoint.

use reqwest::Url;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::key::{self, Key};
use super::providers::{CHAT, CUSTOM, MESSAGES, PROVIDERS, Provider, RESPONSES, SIGN_INS};
use super::reasoning::is_at;
use super::settings::{Entry, Settings, parse_url};
use crate::config::Node;
use crate::{Error, Result};

pub(super) const MODE_SETTINGS: [&str; 3] = ["api_mode", "apiMode", "transport"];
const OTHER_WAYS: &str = "use --engine gateway or --engine hermes; or give --base-url a chat completions endpoint, such as that of `hermes proxy`";

pub(super) struct Route<'a> {
    /// `None` for an endpoint of the user's own.
    pub(super) provider: Option<&'static Provider>,
    pub(super) entry: Option<Entry<'a>>,
    /// The entry was chosen by its name, and not only for having the same address.
    pub(super) is_named: bool,
    pub(super) base_url: Url,
    /// An error if the settings name a key that is not there.
    pub(super) key: Result<Option<Key>>,
    pub(super) model: Option<String>,
}

pub(super) struct Router<'a> {
    pub(super) settings: &'a Settings<'a>,
    /// Hermes' `auth.json`.
    pub(super) auth: &'a Value,
    /// The address is not the one that the user saved, so only a key that is named beside it may go there.
    pub(super) is_moved: bool,
}

impl<'a> Router<'a> {
    pub(super) fn route(&self, wanted: Option<&str>) -> Result<Route<'a>> {
        let (settings, configured) = (self.settings, self.settings.provider());
        let name = wanted.map_or_else(|| configured.clone(), |name| name.trim().to_lowercase());
        let named = || {
            settings.entries().filter(|it| {
                it.names().any(|own| own == name.trim_start_matches("custom:").replace(' ', "-"))
            })
        };
        if named().any(|it| !it.is_enabled()) {
            return Err(Error::usage(format!("the provider {name} is disabled in config.yaml"))
                .with_hint("remove `enabled: false` from its entry"));
        }
        let is_built_in = name == "auto" || Provider::named(&name).is_some_and(|it| it.name() == name);
        if let Some((entry, url)) =
            named().filter(|_| !is_built_in).find_map(|it| Some((it, settings.url_of(it)?)))
        {
            let model = settings.text(Some(entry.node), &["default_model", "defaultModel", "model"]);
            let model = if name == configured { settings.model().or(model) } else { model };
            return Ok(Route { model, ..self.custom(&url, Some(entry), None)? });
        }
        let is_custom = |name: &str| name == "auto" || CUSTOM.contains(&name);
        let known = Provider::named(&name);
        // The `model` section describes the configured provider, and says nothing about another.
        let is_configured = name == configured
            || is_custom(&name) && is_custom(&configured)
            || known.is_some_and(|it| it.names().any(|own| own == configured));
        let (section, own_url) = (
            settings.model_section().filter(|_| is_configured),
            settings.base_url().filter(|_| is_configured),
        );
        if is_custom(&name)
            && let Some(url) = settings.variables.get("CUSTOM_BASE_URL").or(own_url.clone())
        {
            let at_openrouter = Provider::named("openrouter")
                .filter(|_| name == "auto" && parse_url(&url).is_ok_and(|it| is_at(&it, "openrouter.ai")));
            let is_own = own_url.as_ref().is_none_or(|own| parse_url(own).ok() == parse_url(&url).ok());
            return match at_openrouter {
                Some(provider) => self.known(provider, section, own_url),
                None => self.custom(&url, None, section.filter(|_| is_own)),
            };
        }
        let has_key = |it: &&Provider| name == "auto" && it.name() != "lmstudio" && self.key_of(it).is_some();
        match (known.or_else(|| PROVIDERS.iter().find(has_key)), own_url) {
            (Some(provider), own_url) => self.known(provider, section, own_url),
            _ if is_custom(&name) => Err(Error::unsupported("the direct engine has no endpoint to call")
                .because("config.yaml has no model.base_url, and names no provider")
                .with_hint(OTHER_WAYS)),
            _ if SIGN_INS.contains(&&*name) => Err(cannot_speak(format!("the provider {name}"))),
            (None, Some(url)) if self.mode(section).as_deref() == Some(CHAT) => {
                self.custom(&url, None, section)
            }
            _ => Err(self.unknown(&name)),
        }
    }

    /// `section` is `model`, if that describes this very endpoint.
    fn custom(&self, url: &str, named: Option<Entry<'a>>, section: Option<&Node>) -> Result<Route<'a>> {
        let base_url = parse_url(url)?;
        // Hermes takes this mode in `model` for a leftover from another provider.
        let mode = self.mode(named.map(|it| it.node)).or(self.mode(section).filter(|mode| mode != RESPONSES));
        check_mode(mode, &base_url)?;
        let entry = named.or_else(|| self.settings.entries_at(&base_url).next());
        let pools = entry.iter().flat_map(Entry::names).flat_map(|name| [format!("custom:{name}"), name]);
        let pooled = pools
            .filter(|_| !self.is_moved)
            .find_map(|pool| key::from_pool(self.auth, &pool, self.settings.variables));
        // Of an entry that only has the same address, Hermes takes a key that is written out.
        let twin = entry.filter(|_| named.is_none()).map(|it| it.node);
        let of_twin = || self.settings.text(twin, &["api_key", "apiKey"]).map(Key::plain).transpose();
        let key = || {
            if let Some(key) = pooled.map(|(key, _)| Key::Plain(key)).or(of_twin()?) {
                return Ok(Some(key));
            }
            // Hermes runs `key_cmd` only for an entry of `providers`.
            let keyed = named.filter(|it| it.key.is_some()).map(|it| it.node);
            if let Some(line) = self.settings.text(keyed, &["key_cmd"]) {
                return Ok(Some(Key::Command(line)));
            }
            let own = key::named_in(self.settings, named.map(|it| it.node).or(section))?;
            own.map_or_else(|| self.key_of_host(&base_url), |key| Ok(Some(key)))
        };
        Ok(Route { provider: None, entry, is_named: named.is_some(), key: key(), base_url, model: None })
    }

    fn known(
        &self,
        provider: &'static Provider,
        section: Option<&Node>,
        own_url: Option<String>,
    ) -> Result<Route<'a>> {
        let (mode, variables) = (self.mode(section), self.settings.variables);
        if let Some(api) = provider.other_api.filter(|_| mode.as_deref() != Some(CHAT)) {
            return Err(cannot_speak(format!("the provider {}, whose API is {api}", provider.name())));
        }
        let (stored, stored_url) = self.key_of(provider).unzip();
        let is_kimi_code = provider.name() == "kimi-coding"
            && stored.as_ref().is_some_and(|key| key.starts_with("sk-kimi-"));
        let usual = self.probed_url(provider, stored.as_deref()).unwrap_or(if is_kimi_code {
            "https://api.kimi.com/coding"
        } else {
            provider.base_url
        });
        let (moved, stored_url) = (
            variables.get(provider.url_variable),
            stored_url.flatten().filter(|url| url != provider.base_url),
        );
        // For OpenRouter alone, the file wins over the variable.
        let url = if provider.name() == "openrouter" {
            own_url.or(moved)
        } else {
            stored_url.or(moved).or(own_url)
        };
        let base_url = parse_url(url.as_deref().unwrap_or(usual))?;
        let has_both_apis = ["openai-api", "xai"].contains(&provider.name());
        check_mode(mode.filter(|mode| !(mode == RESPONSES && has_both_apis)), &base_url)?;
        let is_at_home = parse_url(usual).is_ok_and(|it| it.origin() == base_url.origin());
        let stored = stored.filter(|_| is_at_home || !self.is_moved).map(Key::Plain);
        let key = match (key::named_in(self.settings, section), stored) {
            (Ok(Some(_)), Some(stored))
                if section.is_some_and(|it| it.first_text(&["key_env", "api_key_env"]).is_none())
                    && !self.is_moved =>
            {
                Ok(Some(stored))
            }
            (Ok(None), None) if is_at_home && base_url.scheme() == "https" => Err(missing_key(provider)),
            (named, stored) => named.map(|named| named.or(stored)),
        };
        let entry = self.settings.entries_at(&base_url).next();
        Ok(Route { provider: Some(provider), entry, is_named: false, base_url, key, model: None })
    }

    /// With the address that a pooled key has of its own.
    fn key_of(&self, provider: &Provider) -> Option<(String, Option<String>)> {
        let variables = self.settings.variables;
        let is_openrouters = |key: &String| provider.name() == "openrouter" && key.starts_with("sk-or-");
        key::from_pool(self.auth, provider.name(), variables).or_else(|| {
            let own = provider.key_variables().find_map(|name| variables.get(name));
            Some((own.or_else(|| variables.get("OPENAI_API_KEY").filter(is_openrouters))?, None))
        })
    }

    /// Z.ai has several addresses, and Hermes notes which of them took the key.
    fn probed_url(&self, provider: &Provider, key: Option<&str>) -> Option<&str> {
        let noted = &self.auth["providers"][provider.name()]["detected_endpoint"];
        noted["base_url"].as_str().filter(|_| {
            key.is_some_and(|key| noted["key_hash"] == format!("{:x}", Sha256::digest(key))[..16])
        })
    }

    /// The variable that belongs to an address: a known provider's, or `GROQ_API_KEY` for api.groq.com.
    fn key_of_host(&self, url: &Url) -> Result<Option<Key>> {
        let variables = self.settings.variables;
        if variables.get("OPENAI_BASE_URL").is_some_and(|it| parse_url(&it).is_ok_and(|it| it == *url)) {
            return Ok(variables.get("OPENAI_API_KEY").map(Key::Plain));
        }
        let is_here = |it: &&Provider| {
            url.scheme() == "https" && parse_url(it.base_url).is_ok_and(|own| own.origin() == url.origin())
        };
        if let Some(provider) = PROVIDERS.iter().find(is_here) {
            let key = provider.key_variables().find_map(|name| variables.get(name));
            return key.map(|key| Some(Key::Plain(key))).ok_or_else(|| missing_key(provider));
        }
        let maker = url.domain().filter(|_| !self.is_moved).and_then(|host| host.rsplit('.').nth(1));
        let name = maker
            .map(|it| it.to_uppercase().replace('-', "_"))
            .filter(|it| !["OPENAI", "OPENROUTER", "OLLAMA"].contains(&&**it));
        Ok(name.and_then(|name| variables.get(&format!("{name}_API_KEY"))).map(Key::Plain))
    }

    /// By its usual name. Hermes passes over a word that it does not know.
    fn mode(&self, section: Option<&Node>) -> Option<String> {
        Some(match &*self.settings.text(section, &MODE_SETTINGS)?.to_lowercase().replace('-', "_") {
            "openai" | "openai_chat" | "chatcompletions" => CHAT.into(),
            "responses" | "openai_responses" => RESPONSES.into(),
            other => other.into(),
        })
    }

    fn unknown(&self, name: &str) -> Error {
        let built_in =
            PROVIDERS.iter().flat_map(Provider::names).chain(CUSTOM).chain(SIGN_INS).map(String::from);
        let names = built_in.chain(self.settings.entries().flat_map(|it| it.names().collect::<Vec<_>>()));
        let nearest = names
            .map(|it| (strsim::damerau_levenshtein(&it, name), it))
            .filter(|(distance, _)| *distance <= 2)
            .min();
        Error::unsupported(format!("there is no provider {name:?}"))
            .because("the direct engine does not know it, and config.yaml has no entry for it")
            .with_hint(nearest.map_or(OTHER_WAYS.into(), |(_, it)| format!("did you mean {it}?")))
    }
}

fn missing_key(provider: &Provider) -> Error {
    key::missing(provider.key_variables().next().unwrap_or_default())
}

fn check_mode(declared: Option<String>, url: &Url) -> Result<()> {
    let is_anthropic = is_at(url, "api.anthropic.com")
        || url.path().trim_end_matches("/v1").ends_with("/anthropic")
        || is_at(url, "api.kimi.com") && url.path().contains("/coding");
    match declared.or(is_anthropic.then(|| MESSAGES.into())).filter(|mode| mode != CHAT) {
        Some(mode) => Err(cannot_speak(format!("an endpoint whose api_mode is {mode}"))),
        None => Ok(()),
    }
}

fn cannot_speak(to: String) -> Error {
    Error::unsupported(format!("the direct engine cannot speak to {to}"))
        .because("it knows only OpenAI's chat completions, with a plain key")
        .with_hint(OTHER_WAYS)
}

pub(super) fn cannot_honour(setting: &str) -> Error {
    Error::unsupported(format!("the direct engine cannot honour the setting {setting}"))
        .because("it changes the request in a way that only Hermes supports")
        .with_hint(OTHER_WAYS)
}
