//! How each provider is told how hard to think, and which of them get earlier reasoning back.

use reqwest::Url;
use serde_json::{Value, json};

pub(super) const EFFORTS: [&str; 8] = ["none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// Hermes tells it nothing, or only what it has first asked the server about.
    Nothing,
    Custom,
    EffortIfSet,
    OpenRouter,
    Vercel,
    DeepSeek,
    Kimi,
    Zai,
    Alibaba,
    Actual,
    Tencent,
    Nebius,
    Upstage,
}

/// The keys of a request that [`Style::fields`] can set.
pub(super) const FIELDS: [&str; 6] =
    ["reasoning_effort", "reasoning", "thinking", "verbosity", "think", "clear_thinking"];

impl Style {
    /// `effort` is one of [`EFFORTS`], if the user has set one.
    pub(super) fn fields(self, effort: Option<&str>, model: &str, url: &Url) -> Value {
        let model = model.to_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| model.contains(part));
        let rank = EFFORTS.iter().position(|it| Some(*it) == effort).unwrap_or(3);
        // The provider's word for each of low and less, medium, high, and more.
        let graded = |words: [&'static str; 4]| words[rank.clamp(2, 5) - 2];
        let (level, is_off) = (EFFORTS[rank.min(6)], effort == Some("none"));
        let (on, off) = (json!({"type": "enabled"}), json!({"thinking": {"type": "disabled"}}));
        let three_steps = graded(["low", "medium", "high", "high"]);
        let as_object = if is_off {
            json!({"reasoning": {"enabled": false}})
        } else {
            json!({"reasoning": {"enabled": true, "effort": level}})
        };
        match self {
            Self::Custom if is_off && (url.port() == Some(11_434) || is_at(url, "ollama.com")) => {
                json!({"reasoning_effort": "none", "think": false})
            }
            Self::Custom if !is_off && is_at(url, "api.groq.com") => json!({"reasoning_effort": "default"}),
            Self::Custom => json!({"reasoning_effort": level}),
            Self::EffortIfSet if effort.is_some() => json!({"reasoning_effort": level}),
            Self::OpenRouter
                if !is_at(url, "openrouter.ai")
                    || !THINKING_ON_OPENROUTER.iter().any(|it| model.starts_with(it)) =>
            {
                json!({})
            }
            Self::OpenRouter
                if model.contains("claude")
                    && !OLDER_CLAUDES.iter().any(|it| model.replace('.', "-").contains(it)) =>
            {
                effort.filter(|_| !is_off).map_or(json!({}), |_| json!({"verbosity": level}))
            }
            Self::OpenRouter => as_object,
            Self::Vercel if is_at(url, "ai-gateway.vercel.sh") => as_object,
            Self::DeepSeek
                if model != "deepseek-flash"
                    && (!model.starts_with("deepseek-v") || model.starts_with("deepseek-v3")) =>
            {
                json!({})
            }
            Self::DeepSeek | Self::Kimi | Self::Actual if is_off => off,
            Self::DeepSeek if effort.is_none() => json!({"thinking": on}),
            Self::DeepSeek => {
                json!({"thinking": on, "reasoning_effort": graded(["low", "medium", "high", "max"])})
            }
            Self::Kimi if effort.is_some() => {
                json!({"reasoning_effort": graded(["low", "high", "high", "max"])})
            }
            Self::Kimi if has(&["k2"]) => json!({"thinking": {"type": "enabled", "keep": "all"}}),
            Self::Kimi => json!({"thinking": on}),
            Self::Actual if effort.is_some() => json!({"thinking": on, "reasoning_effort": three_steps}),
            Self::Zai if effort.is_some() && has(&["glm-5", "glm-6", "glm-4.5", "glm-4.6", "glm-4.7"]) => {
                let thinking = json!({"type": "enabled", "clear_thinking": false});
                match () {
                    () if has(&["glm-5.3"]) => {
                        json!({"thinking": thinking, "reasoning_effort": graded(["low", "medium", "high", "max"])})
                    }
                    () if is_off => off,
                    () if has(&["glm-5.2"]) => {
                        json!({"thinking": thinking, "reasoning_effort": graded(["high", "high", "high", "max"])})
                    }
                    () => json!({"thinking": thinking}),
                }
            }
            Self::Alibaba if has(&["glm-5"]) => json!({"clear_thinking": false}),
            Self::Tencent if !is_off => json!({"reasoning_effort": effort.map_or("high", |_| three_steps)}),
            Self::Nebius if !is_off && has(&THINKING_ON_NEBIUS) => json!({"reasoning_effort": three_steps}),
            Self::Upstage if rank > 1 && !has(&["solar-mini", "syn-pro"]) => {
                json!({"reasoning_effort": three_steps})
            }
            _ => json!({}),
        }
    }
}

/// What Hermes goes by where it has not fetched OpenRouter's catalogue.
const THINKING_ON_OPENROUTER: [&str; 9] = [
    "deepseek/",
    "anthropic/",
    "openai/",
    "x-ai/",
    "google/gemini-2",
    "google/gemma-4",
    "qwen/qwen3",
    "tencent/hy",
    "xiaomi/",
];
/// Later ones always think.
const OLDER_CLAUDES: [&str; 7] =
    ["claude-3", "-4-0", "opus-4-1", "-4-2025", "opus-4-5", "sonnet-4-5", "haiku-4-5"];
const THINKING_ON_NEBIUS: [&str; 8] =
    ["deepseek-r1", "deepseek-v4", "deepseek-reasoner", "gpt-oss", "glm-5", "kimi-k2", "minimax-m2", "qwen3"];

/// Whether the host is this domain, or lies below it.
pub(super) fn is_at(url: &Url, domain: &str) -> bool {
    url.host_str()
        .and_then(|host| host.strip_suffix(domain))
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// The keys under which an earlier reply's reasoning goes back.
#[derive(Clone, Copy)]
pub(super) struct Replay {
    pub(super) keys: &'static [&'static str],
    /// The endpoint refuses a reply that has no `reasoning_content`.
    pub(super) is_required: bool,
}

impl Replay {
    pub(super) fn of(provider: &str, model: &str, url: &Url, is_asked_for: bool) -> Self {
        let at = |domains: &[&str]| domains.iter().any(|domain| is_at(url, domain));
        if at(&[
            "mistral.ai",
            "groq.com",
            "cerebras.ai",
            "sambanova.ai",
            "hunyuan.cloud.tencent.com",
            "openai.com",
            "x.ai",
        ]) {
            return Self { keys: &[], is_required: false };
        }
        let takes_both =
            ["custom", "openrouter", "kilocode", "ai-gateway", "ollama-cloud", "lmstudio", "upstage"]
                .contains(&provider)
                && !at(&["fireworks.ai", "novita.ai", "tokenhub.tencentmaas.com"])
                || super::connection::is_loopback(url)
                    && !["novita", "tencent-tokenhub", "minimax", "minimax-cn"].contains(&provider);
        let is_required = is_asked_for
            || ["kimi-coding", "kimi-coding-cn", "deepseek", "xiaomi"].contains(&provider)
            || ["deepseek", "mimo"].iter().any(|it| model.to_lowercase().contains(it))
            || at(&["api.kimi.com", "moonshot.ai", "moonshot.cn", "api.deepseek.com", "xiaomimimo.com"]);
        Self {
            keys: if takes_both { &["reasoning_content", "reasoning"] } else { &["reasoning_content"] },
            is_required,
        }
    }
}
