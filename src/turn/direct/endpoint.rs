//! Which endpoint to call, with which model and key. A key is only ever paired with its own endpoint.

use reqwest::Url;

use crate::config::{Node, Variables};
use crate::turn::{DirectOptions, Overrides, Request};
use crate::{Environment, Error, Home, Result};

/// A provider that Hermes knows by name, and that speaks chat completions with a plain key.
struct Known {
    names: &'static [&'static str],
    base_url: &'static str,
    key_variable: &'static str,
    url_variable: &'static str,
}

const fn known(
    names: &'static [&'static str],
    base_url: &'static str,
    key_variable: &'static str,
    url_variable: &'static str,
) -> Known {
    Known { names, base_url, key_variable, url_variable }
}

const KNOWN: [Known; 9] = [
    known(&["openrouter"], "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"),
    known(&["openai-api", "openai"], "https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    known(&["deepseek"], "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL"),
    known(&["xai"], "https://api.x.ai/v1", "XAI_API_KEY", "XAI_BASE_URL"),
    known(&["zai"], "https://api.z.ai/api/paas/v4", "GLM_API_KEY", "GLM_BASE_URL"),
    known(&["nvidia"], "https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY", "NVIDIA_BASE_URL"),
    known(&["huggingface"], "https://router.huggingface.co/v1", "HF_TOKEN", "HF_BASE_URL"),
    known(&["ollama-cloud"], "https://ollama.com/v1", "OLLAMA_API_KEY", "OLLAMA_BASE_URL"),
    known(&["lmstudio"], "http://127.0.0.1:1234/v1", "LM_API_KEY", "LM_BASE_URL"),
];
const CUSTOM: [&str; 6] = ["custom", "local", "ollama", "vllm", "llamacpp", "llama.cpp"];
const KEY_SETTINGS: [&str; 3] = ["api_key", "key_env", "api_key_env"];
const MODE_SETTINGS: [&str; 2] = ["api_mode", "transport"];
const OTHER_WAYS: &str = "use --engine hermes, or name an OpenAI-compatible endpoint with --base-url URL";

pub(super) struct Endpoint {
    base_url: Url,
    pub(super) key: Option<String>,
    pub(super) model: String,
    pub(super) provider: String,
}

/// An endpoint as the settings give it.
struct Route {
    provider: String,
    base_url: Url,
    /// An error if the settings name a key that is not there.
    key: Result<Option<String>>,
    model: Option<String>,
}

impl Endpoint {
    pub(super) fn choose(
        home: &Home,
        environment: &Environment,
        request: &Request,
        options: &DirectOptions,
    ) -> Result<Self> {
        let (config, variables) = (request.overrides.applied_to(home), Variables::of(home, environment)?);
        let needs_no_config = options.base_url.is_some() && request.model.is_some();
        let config =
            config.or_else(|error| if needs_no_config { Ok(Node::Map(Vec::new())) } else { Err(error) })?;
        let settings = Settings { config: &config, variables: &variables };
        let configured = settings.route_for(home, request);
        let route =
            match options.base_url.as_deref().map(parse_url).transpose()? {
                None => configured?,
                Some(base_url) => configured
                    .ok()
                    .filter(|route| route.base_url == base_url)
                    .unwrap_or(Route { provider: "custom".into(), base_url, key: Ok(None), model: None }),
            };
        let key = match &options.api_key_env {
            Some(name) => {
                Some(variables.exported(name).or_else(|| variables.get(name)).ok_or_else(|| no_key(name))?)
            }
            None => route.key?,
        };
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ')) {
            return Err(Error::usage("the key cannot be sent")
                .because("it has a line break or a character outside ASCII")
                .with_hint("copy it again"));
        }
        let model = request.model.clone().or(route.model).or_else(|| settings.model()).ok_or_else(|| {
            Error::usage("no model is configured")
                .with_hint("name one with -m, or set model.default in config.yaml")
        })?;
        Ok(Self { base_url: route.base_url, key, model, provider: route.provider })
    }

    pub(super) fn completions_url(&self) -> Url {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/chat/completions", self.base_url.path().trim_end_matches('/')));
        url
    }

    /// The address without the user, password and query, any of which can be a secret.
    pub(super) fn address(&self) -> String {
        self.base_url.origin().ascii_serialization() + self.base_url.path().trim_end_matches('/')
    }

    /// Some servers quote the request's credentials when they refuse it.
    pub(super) fn without_secrets(&self, text: &str) -> String {
        let secrets = [self.key.as_deref(), self.base_url.password(), self.base_url.query()];
        let secrets = secrets.into_iter().flatten().filter(|secret| !secret.is_empty());
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
    }
}

struct Settings<'a> {
    config: &'a Node,
    variables: &'a Variables<'a>,
}

impl Settings<'_> {
    fn text(&self, section: Option<&Node>, names: &[&str]) -> Option<String> {
        section?.first_text(names).map(|text| self.variables.expand(text))
    }

    fn model(&self) -> Option<String> {
        self.text(Some(self.config), &["model"])
            .or_else(|| self.text(self.config.get("model"), &["default", "model"]))
    }

    /// A key from `config.yaml` is kept only if that file, without the overrides, sends it to the same origin.
    fn route_for(&self, home: &Home, request: &Request) -> Result<Route> {
        let wanted = request.provider.as_deref();
        let route = self.route(wanted)?;
        if request.overrides.is_empty() {
            return Ok(route);
        }
        let saved = Overrides::default().applied_to(home)?;
        let as_saved = Settings { config: &saved.without(&MODE_SETTINGS), ..*self };
        let chosen = self.text(self.config.get("model"), &["provider"]);
        let mut saved_routes =
            [None, wanted.or(chosen.as_deref())].into_iter().filter_map(|name| as_saved.route(name).ok());
        if saved_routes.any(|it| it.base_url.origin() == route.base_url.origin() && it.key == route.key) {
            return Ok(route);
        }
        let config = request.overrides.applied_over(saved.without(&KEY_SETTINGS))?;
        Settings { config: &config, ..*self }.route(wanted)
    }

    fn route(&self, wanted: Option<&str>) -> Result<Route> {
        let section = self.config.get("model");
        let configured =
            self.text(section, &["provider"]).or_else(|| self.variables.get("HERMES_INFERENCE_PROVIDER"));
        let configured = configured.map_or_else(|| "auto".into(), |name| name.to_lowercase());
        let name = wanted.map_or_else(|| configured.clone(), |name| name.trim().to_lowercase());
        let is_custom = |name: &str| name == "auto" || CUSTOM.contains(&name);
        if let Some(entry) = self.named_entry(&name).filter(|_| name != "auto") {
            let url = self.text(Some(entry), &["api", "url", "base_url"]);
            if let Some(url) = url {
                let model = self.text(Some(entry), &["default_model", "model"]);
                let model = if name == configured { self.model().or(model) } else { model };
                return Ok(Route { model, ..self.route_to("custom", &url, Some(entry))? });
            }
        }
        // The `model` section describes the configured provider, and says nothing about another.
        let section = section.filter(|_| name == configured || is_custom(&name) && is_custom(&configured));
        let own_url = self.text(section, &["base_url"]);
        if is_custom(&name) {
            let moved = self.variables.get("CUSTOM_BASE_URL");
            let is_own =
                |url: &String| own_url.as_ref().is_none_or(|own| parse_url(own).ok() == parse_url(url).ok());
            if let Some(url) = moved.or(own_url.clone()) {
                return self.route_to("custom", &url, section.filter(|_| is_own(&url)));
            }
        }
        let by_key = |known: &&Known| name == "auto" && self.variables.get(known.key_variable).is_some();
        let Some(known) = KNOWN.iter().find(|it| it.names.contains(&&*name)).or(KNOWN.first().filter(by_key))
        else {
            return Err(if is_custom(&name) {
                no_endpoint()
            } else {
                cannot_speak(format!("the provider {name}"))
            });
        };
        let moved = self.variables.get(known.url_variable);
        let url = moved.as_deref().or(own_url.as_deref()).unwrap_or(known.base_url);
        let mut route = self.route_to(known.names[0], url, section)?;
        if moved.is_some() && matches!(route.key, Ok(None)) {
            route.key = Ok(self.variables.get(known.key_variable));
        }
        Ok(route)
    }

    fn named_entry(&self, name: &str) -> Option<&Node> {
        let name = name.strip_prefix("custom:").unwrap_or(name);
        let is_named =
            |text: Option<&str>| text.is_some_and(|it| it.to_lowercase().replace(' ', "-") == name);
        let keyed = self.config.get("providers").map(Node::entries).unwrap_or_default();
        let listed = self.config.get("custom_providers").map(Node::items).unwrap_or_default();
        let mut entries = keyed.iter().map(|(_, entry)| entry).chain(listed);
        let by_key = keyed.iter().find(|(key, _)| is_named(key.text())).map(|(_, entry)| entry);
        by_key.or_else(|| entries.find(|entry| is_named(entry.first_text(&["name"]))))
    }

    /// `section` is the part of the settings that describes this very endpoint.
    fn route_to(&self, provider: &str, url: &str, section: Option<&Node>) -> Result<Route> {
        let base_url = parse_url(url)?;
        let is_anthropic = base_url.host_str() == Some("api.anthropic.com")
            || base_url.path().trim_end_matches("/v1").ends_with("/anthropic");
        let mode = self.text(section, &MODE_SETTINGS).or(is_anthropic.then(|| "anthropic_messages".into()));
        if let Some(mode) = mode.filter(|mode| !matches!(mode.as_str(), "chat_completions" | "openai_chat")) {
            return Err(cannot_speak(format!("an endpoint whose api_mode is {mode}")));
        }
        let is_here =
            |known: &&Known| parse_url(known.base_url).is_ok_and(|it| it.origin() == base_url.origin());
        let host =
            KNOWN.iter().find(is_here).filter(|_| base_url.scheme() == "https" || provider == "lmstudio");
        let variable = self.text(section, &["key_env", "api_key_env"]);
        let written = self.text(section, &["api_key"]);
        let key = variable.as_ref().and_then(|name| self.variables.get(name)).or(written);
        let key = key.or_else(|| self.variables.get(host?.key_variable));
        let unfilled = key.as_ref().and_then(|key| key.strip_prefix("${")?.strip_suffix('}'));
        let needed =
            variable.as_deref().or(host.filter(|_| base_url.scheme() == "https").map(|it| it.key_variable));
        let key = match unfilled.or(needed.filter(|_| key.is_none())) {
            Some(name) => Err(no_key(name)),
            None => Ok(key),
        };
        Ok(Route { provider: provider.to_owned(), base_url, key, model: None })
    }
}

fn parse_url(text: &str) -> Result<Url> {
    let base = text.trim().trim_end_matches('/').trim_end_matches("/chat/completions");
    Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Error::usage("the endpoint's base URL is not valid")
            .with_hint("write it as in http://127.0.0.1:8080/v1")
    })
}

fn no_key(variable: &str) -> Error {
    // A key that was given in place of its variable's name must not be shown.
    let is_name =
        variable.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    let variable = if is_name { variable } else { "the variable that is named for it" };
    Error::usage("there is no key for the endpoint")
        .because(format!("{variable} is not set"))
        .with_hint("set it in the environment or in Hermes' .env, or name another with --api-key-env NAME")
}

fn no_endpoint() -> Error {
    Error::unsupported("the direct engine has no endpoint to call")
        .because("config.yaml has no model.base_url, and names no provider")
        .with_hint(OTHER_WAYS)
}

fn cannot_speak(to: String) -> Error {
    Error::unsupported(format!("the direct engine cannot speak to {to}"))
        .because("it knows only OpenAI's chat completions, with a plain key")
        .with_hint(OTHER_WAYS)
}
