//! An endpoint with all that goes into a request to it, from the options and from Hermes' files.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder, Url};
use serde_json::{Map, Value};

use super::key::{self, Key};
use super::reasoning::Replay;
use super::route::{MODE_SETTINGS, Route, Router};
use super::settings::{Settings, is_off, parse_url};
use super::{connection, options, providers};
use crate::config::{self, Node, Variables};
use crate::turn::{Deadline, DirectOptions, Request, client};
use crate::{Environment, Error, Home, Result, text_file};

/// What must not follow an override to another address.
const SECRET_SETTINGS: [&str; 8] =
    ["api_key", "apiKey", "key_env", "keyEnv", "api_key_env", "key_cmd", "default_headers", "extra_headers"];

#[derive(Clone)]
pub(super) struct Endpoint {
    base_url: Url,
    client: Client,
    key: Option<Key>,
    /// Those of Hermes' `.env`, for `key_cmd`.
    variables: Vec<(String, String)>,
    headers: HeaderMap,
    pub(super) model: String,
    pub(super) provider: String,
    pub(super) has_chosen_effort: bool,
    pub(super) usual_fields: Map<String, Value>,
    pub(super) written_fields: Map<String, Value>,
    pub(super) streams: bool,
    pub(super) replay: Replay,
}

impl Endpoint {
    pub(super) fn choose(
        home: &Home,
        environment: &Environment,
        request: &Request,
        options: &DirectOptions,
    ) -> Result<Self> {
        let variables = &Variables::of(home, environment)?;
        let needs_no_config = options.base_url.is_some() && request.model.is_some();
        let saved = config::read(home.path())
            .or_else(|error| if needs_no_config { Ok(Node::default()) } else { Err(error) })?;
        let auth = text_file::read_settings_file(&home.path().join("auth.json")).ok().flatten();
        let auth = &auth.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let with_overrides = |config| -> Result<_> {
            let mut config = request.overrides.applied_over(config)?;
            config.merge(config::read_managed(environment));
            Ok(Settings { config, variables })
        };
        let (wanted, mut settings) = (request.provider.as_deref(), with_overrides(saved.clone())?);
        let is_moved = !request.overrides.is_empty() && {
            let as_saved = Settings { config: saved.without(&MODE_SETTINGS), variables };
            let origin = |settings, name| {
                Some(Router { settings, auth, is_moved: false }.route(name).ok()?.base_url.origin())
            };
            // Only the saved address of this very provider counts, or its key could follow it to another's.
            let provider = settings.provider();
            origin(&as_saved, wanted.or((provider != as_saved.provider()).then_some(&provider)))
                != origin(&settings, wanted)
        };
        if is_moved {
            settings = with_overrides(saved.without(&SECRET_SETTINGS))?;
        }
        let router = Router { settings: &settings, auth, is_moved };
        let (configured, usual_url) =
            (router.route(wanted), router.route(None).map(|it| it.base_url.origin()));
        let mut route = match options.base_url.as_deref().map(parse_url).transpose()? {
            None => configured?,
            Some(base_url) => configured.ok().filter(|route| route.base_url == base_url).unwrap_or(Route {
                provider: None,
                entry: None,
                is_named: false,
                base_url,
                key: Ok(None),
                model: None,
            }),
        };
        if let Some(name) = &options.api_key_env {
            route.key = variables
                .exported(name)
                .or_else(|| variables.get(name))
                .map(|key| Some(Key::Plain(key)))
                .ok_or_else(|| key::missing(name));
        }
        let has_own_headers =
            options.base_url.is_none() || usual_url.is_ok_and(|it| it == route.base_url.origin());
        Self::of(&settings, &route, has_own_headers, request, environment)
    }

    fn of(
        settings: &Settings,
        route: &Route,
        has_own_headers: bool,
        request: &Request,
        environment: &Environment,
    ) -> Result<Self> {
        let (url, provider) = (&route.base_url, route.provider.map_or("custom", |it| it.name()));
        let named = request
            .model
            .clone()
            .filter(|it| !it.is_empty())
            .or(route.model.clone())
            .or_else(|| settings.model());
        let variables = settings.variables.in_file().map(|(name, value)| (name.into(), value.into()));
        let mut endpoint = Self {
            base_url: url.clone(),
            key: route.key.clone()?,
            client: connection::client_for(url, settings, environment)?,
            variables: variables.collect(),
            headers: options::headers(settings, route, named.as_deref().unwrap_or(""), has_own_headers)?,
            model: String::new(),
            provider: provider.into(),
            has_chosen_effort: false,
            usual_fields: Map::new(),
            written_fields: Map::new(),
            streams: !is_off(settings.config.at("model.streaming")),
            replay: Replay { keys: &[], is_required: false },
        };
        endpoint.check_key()?;

        let named = named.or_else(|| endpoint.only_local_model()).ok_or_else(|| {
            Error::usage("no model is configured")
                .with_hint("name one with -m, or set model.default in config.yaml")
        })?;
        options::check(settings, route, &named)?;
        let (model, effort) = (providers::model_for(provider, &named), options::effort(settings, &named)?);
        let [usual_fields, written_fields] = options::fields(settings, route, &model, effort);
        let echoes = settings.config.at("model.reasoning_echo").is_some_and(Node::is_true);
        let replay = Replay::of(provider, &model, url, echoes);
        (endpoint.model, endpoint.has_chosen_effort) = (model, effort.is_some());
        Ok(Self { usual_fields, written_fields, replay, ..endpoint })
    }

    /// With the key that `key_cmd` gives now.
    pub(super) fn ready(&self, deadline: &Deadline) -> Result<Self> {
        let mut ready = self.clone();
        if let Some(Key::Command(line)) = &self.key {
            ready.key = Some(Key::Plain(key::from_command(line, &self.variables, deadline)?));
        }
        ready.check_key().map(|()| ready)
    }

    pub(super) fn key(&self) -> Option<&str> {
        if let Some(Key::Plain(key)) = &self.key { Some(key) } else { None }
    }

    fn check_key(&self) -> Result<()> {
        if self.key().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ')) {
            return Err(Error::usage("the key cannot be sent")
                .because("it has a line break or a character outside ASCII")
                .with_hint("copy the key again"));
        }
        Ok(())
    }

    /// The user's own headers win, also over that of the key.
    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{path}", self.base_url.path().trim_end_matches('/')));
        let mut request = self.client.request(method, url);
        if let Some(key) = self.key() {
            request = request.bearer_auth(key);
        }
        request.headers(self.headers.clone())
    }

    /// A server on this machine often has just one.
    fn only_local_model(&self) -> Option<String> {
        let request = connection::is_loopback(&self.base_url)
            .then(|| self.request(Method::GET, "models").timeout(Duration::from_secs(3)))?;
        let listed = client::block_on(async {
            Ok(async { client::body_of(request.send().await?, 1 << 20).await }.await.ok())
        })
        .ok()??;
        let listed: Value = serde_json::from_slice(&listed).ok()?;
        let [only] = &listed["data"].as_array()?[..] else { return None };
        only["id"].as_str().map(Into::into)
    }

    /// The address without the user, password and query, any of which can be a secret.
    pub(super) fn address(&self) -> String {
        self.base_url.origin().ascii_serialization() + self.base_url.path().trim_end_matches('/')
    }

    /// Some servers quote the request's credentials when they refuse it.
    pub(super) fn without_secrets(&self, text: &str) -> String {
        let in_headers = self.headers.values().filter_map(|it| it.to_str().ok()).filter(|it| it.len() >= 8);
        let secrets = [self.key(), self.base_url.password(), self.base_url.query()]
            .into_iter()
            .flatten()
            .chain(in_headers);
        secrets
            .filter(|secret| !secret.is_empty())
            .fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
    }
}
