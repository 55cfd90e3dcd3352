//! The providers that Hermes knows by name and that take a plain key, as Hermes 0.22 has them.

use super::reasoning::Style::{self, *};

pub(super) struct Provider {
    /// Its own name, and then its other ones.
    names: &'static str,
    pub(super) base_url: &'static str,
    /// The first that is set counts.
    key_variables: &'static str,
    pub(super) url_variable: &'static str,
    pub(super) style: Style,
    /// Hermes speaks another API to it, unless the settings declare chat completions.
    pub(super) other_api: Option<&'static str>,
    pub(super) max_tokens: Option<u32>,
}

const fn row(
    names: &'static str,
    base_url: &'static str,
    key_variables: &'static str,
    url_variable: &'static str,
    style: Style,
) -> Provider {
    Provider { names, base_url, key_variables, url_variable, style, other_api: None, max_tokens: None }
}

impl Provider {
    const fn speaking(self, api: &'static str) -> Self {
        Self { other_api: Some(api), ..self }
    }

    const fn up_to(self, tokens: u32) -> Self {
        Self { max_tokens: Some(tokens), ..self }
    }

    pub(super) fn named(name: &str) -> Option<&'static Self> {
        PROVIDERS.iter().find(|it| it.names().any(|own| own == name))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.names.split(' ')
    }

    pub(super) fn name(&self) -> &'static str {
        self.names().next().unwrap_or_default()
    }

    pub(super) fn key_variables(&self) -> impl Iterator<Item = &'static str> {
        self.key_variables.split(' ')
    }
}

pub(super) const CHAT: &str = "chat_completions";
pub(super) const MESSAGES: &str = "anthropic_messages";
pub(super) const RESPONSES: &str = "codex_responses";

/// In the order in which `provider: auto` looks for their keys. Hermes speaks the Responses API to OpenAI and xAI, which
/// both have chat completions too.
#[rustfmt::skip]
pub(super) const PROVIDERS: &[Provider] = &[
    row("openrouter or", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", OpenRouter),
    row("openai-api openai", "https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL", EffortIfSet),
    row("lmstudio lm-studio lm_studio", "http://127.0.0.1:1234/v1", "LM_API_KEY", "LM_BASE_URL", Nothing),
    row("gemini google google-gemini google-ai-studio", "https://generativelanguage.googleapis.com/v1beta", "GOOGLE_API_KEY GEMINI_API_KEY", "GEMINI_BASE_URL", Nothing).speaking("Gemini's own"),
    row("zai glm z-ai z.ai zhipu", "https://api.z.ai/api/paas/v4", "GLM_API_KEY ZAI_API_KEY Z_AI_API_KEY", "GLM_BASE_URL", Zai),
    row("kimi-coding kimi kimi-for-coding moonshot", "https://api.moonshot.ai/v1", "KIMI_API_KEY KIMI_CODING_API_KEY", "KIMI_BASE_URL", Kimi).up_to(32_000),
    row("kimi-coding-cn kimi-cn moonshot-cn", "https://api.moonshot.cn/v1", "KIMI_CN_API_KEY", "", Kimi).up_to(32_000),
    row("stepfun step stepfun-coding-plan", "https://api.stepfun.ai/step_plan/v1", "STEPFUN_API_KEY", "STEPFUN_BASE_URL", Nothing),
    row("arcee arcee-ai arceeai", "https://api.arcee.ai/api/v1", "ARCEEAI_API_KEY", "ARCEE_BASE_URL", Nothing),
    row("gmi gmi-cloud gmicloud", "https://api.gmi-serving.com/v1", "GMI_API_KEY", "GMI_BASE_URL", Nothing),
    row("actual actual-computer actualcomputer aci", "https://api.actual.inc/v1", "ACTUAL_API_KEY", "ACTUAL_BASE_URL", Actual),
    row("minimax mini-max", "https://api.minimax.io/anthropic", "MINIMAX_API_KEY", "MINIMAX_BASE_URL", Nothing).speaking(MESSAGES),
    row("anthropic claude claude-code", "https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", Nothing).speaking(MESSAGES),
    row("alibaba dashscope alibaba-cloud qwen-dashscope aliyun", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY", "DASHSCOPE_BASE_URL", Alibaba),
    row("alibaba-coding-plan alibaba-coding alibaba_coding alibaba_coding_plan dashscope-coding", "https://coding-intl.dashscope.aliyuncs.com/v1", "ALIBABA_CODING_PLAN_API_KEY DASHSCOPE_API_KEY", "ALIBABA_CODING_PLAN_BASE_URL", Alibaba),
    row("minimax-cn minimax-china minimax_cn", "https://api.minimaxi.com/anthropic", "MINIMAX_CN_API_KEY", "MINIMAX_CN_BASE_URL", Nothing).speaking(MESSAGES),
    row("deepseek deepseek-chat deep-seek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL", DeepSeek),
    row("xai x-ai x.ai grok", "https://api.x.ai/v1", "XAI_API_KEY", "XAI_BASE_URL", EffortIfSet),
    row("nvidia nvidia-nim nim build-nvidia nemotron", "https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY", "NVIDIA_BASE_URL", Nothing).up_to(16_384),
    row("ai-gateway aigateway ai_gateway vercel vercel-ai-gateway", "https://ai-gateway.vercel.sh/v1", "AI_GATEWAY_API_KEY", "AI_GATEWAY_BASE_URL", Vercel),
    row("opencode-zen opencode zen opencode_zen", "https://opencode.ai/zen/v1", "OPENCODE_ZEN_API_KEY", "OPENCODE_ZEN_BASE_URL", Nothing).speaking("chosen by the model"),
    row("opencode-go go opencode-go-sub opencode_go", "https://opencode.ai/zen/go/v1", "OPENCODE_GO_API_KEY", "OPENCODE_GO_BASE_URL", Nothing).speaking("chosen by the model"),
    row("kilocode kilo kilo-code kilo-gateway", "https://api.kilo.ai/api/gateway", "KILOCODE_API_KEY", "KILOCODE_BASE_URL", Nothing),
    row("huggingface hf hugging-face huggingface-hub", "https://router.huggingface.co/v1", "HF_TOKEN", "HF_BASE_URL", Nothing),
    row("xiaomi mimo xiaomi-mimo", "https://api.xiaomimimo.com/v1", "XIAOMI_API_KEY", "XIAOMI_BASE_URL", Nothing),
    row("tencent-tokenhub tencent tokenhub tencent-cloud tencentmaas", "https://tokenhub.tencentmaas.com/v1", "TOKENHUB_API_KEY", "TOKENHUB_BASE_URL", Tencent),
    row("tencent-tokenplan tokenplan tencent-lkeap", "https://api.lkeap.cloud.tencent.com/plan/anthropic", "TOKENPLAN_API_KEY", "TOKENPLAN_BASE_URL", Nothing).speaking(MESSAGES),
    row("ollama-cloud ollama_cloud", "https://ollama.com/v1", "OLLAMA_API_KEY", "OLLAMA_BASE_URL", Nothing),
    row("azure-foundry azure azure-ai-foundry azure-ai", "", "AZURE_FOUNDRY_API_KEY", "AZURE_FOUNDRY_BASE_URL", Nothing).speaking("chosen by the model"),
    row("alibaba-cn dashscope-cn alibaba-cloud-cn", "https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY", "DASHSCOPE_CN_BASE_URL", Alibaba),
    row("alibaba-token-plan dashscope-token-plan", "https://token-plan.ap-southeast-1.maas.aliyuncs.com/compatible-mode/v1", "ALIBABA_TOKEN_PLAN_API_KEY", "ALIBABA_TOKEN_PLAN_BASE_URL", Alibaba),
    row("alibaba-token-plan-cn dashscope-token-plan-cn", "https://token-plan.cn-beijing.maas.aliyuncs.com/compatible-mode/v1", "ALIBABA_TOKEN_PLAN_CN_API_KEY ALIBABA_TOKEN_PLAN_API_KEY", "ALIBABA_TOKEN_PLAN_CN_BASE_URL", Alibaba),
    row("alibaba-coding-plan-cn alibaba-coding-cn dashscope-coding-cn", "https://coding.dashscope.aliyuncs.com/v1", "ALIBABA_CODING_PLAN_CN_API_KEY ALIBABA_CODING_PLAN_API_KEY DASHSCOPE_API_KEY", "ALIBABA_CODING_PLAN_CN_BASE_URL", Alibaba),
    row("commandcode commandcode-chat", "https://api.commandcode.ai/provider/v1", "COMMANDCODE_API_KEY", "COMMANDCODE_BASE_URL", Nothing),
    row("deepinfra deep-infra deepinfra-ai", "https://api.deepinfra.com/v1/openai", "DEEPINFRA_API_KEY", "DEEPINFRA_BASE_URL", EffortIfSet),
    row("fireworks fireworks-ai fw", "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY", "", EffortIfSet),
    row("meta-ai meta muse muse-spark", "https://api.meta.ai/v1", "MODEL_API_KEY META_API_KEY META_MODEL_API_KEY", "META_BASE_URL", Nothing).speaking(RESPONSES).up_to(16_384),
    row("nebius-token-factory nebius nebius-tokenfactory nebius-tf token-factory tokenfactory", "https://api.tokenfactory.nebius.com/v1", "NEBIUS_API_KEY NEBIUS_TOKEN_FACTORY_API_KEY", "NEBIUS_BASE_URL", Nebius),
    row("novita novita-ai novitaai", "https://api.novita.ai/openai/v1", "NOVITA_API_KEY", "NOVITA_BASE_URL", Nothing),
    row("router ramp-router ramp router.com", "https://api.router.com/v1", "RAMP_ROUTER_API_KEY ROUTER_API_KEY", "RAMP_ROUTER_BASE_URL", Nothing).speaking(RESPONSES),
    row("upstage solar", "https://api.upstage.ai/v1", "UPSTAGE_API_KEY", "UPSTAGE_BASE_URL", Upstage),
];

/// The names for an endpoint of the user's own.
pub(super) const CUSTOM: [&str; 7] =
    ["custom", "local", "ollama", "vllm", "llamacpp", "llama.cpp", "llama-cpp"];

/// Those that need a sign-in, a cloud's credentials or another program.
pub(super) const SIGN_INS: [&str; 12] = [
    "nous",
    "openai-codex",
    "xai-oauth",
    "qwen-oauth",
    "minimax-oauth",
    "copilot",
    "copilot-acp",
    "bedrock",
    "vertex",
    "solstice",
    "moa",
    "commandcode-anthropic",
];

/// The model's name as this provider wants it.
pub(super) fn model_for(provider: &str, model: &str) -> String {
    let is_own =
        |prefix: &str| Provider::named(&prefix.to_lowercase()).map_or(prefix, |it| it.name()) == provider;
    let bare = model.split_once('/').filter(|(prefix, _)| is_own(prefix)).map_or(model, |(_, bare)| bare);
    match provider {
        "deepseek" if matches!(bare, "deepseek-chat" | "deepseek-reasoner") => "deepseek-flash".into(),
        "deepseek" | "xiaomi" => bare.to_lowercase(),
        "zai"
        | "kimi-coding"
        | "kimi-coding-cn"
        | "alibaba"
        | "arcee"
        | "ollama-cloud"
        | "nebius-token-factory"
        | "custom"
        | "xai" => bare.into(),
        _ => model.into(),
    }
}
