//! What a user must be able to trust: limits, a hostile machine, and input of any shape.

#[cfg(target_os = "linux")]
mod crashes;
mod field_cases;
#[cfg(target_os = "linux")]
mod full_disk;
mod fuzz;
mod limits;
mod outputs;
mod owners;
mod replaced;
mod scene;

use crate::support::Sandbox;
use crate::turn::model::Model;

const DOCKER: &str = "20260601_091228_ee65f5";

/// Starts a model, and names it in the home's `config.yaml`.
fn serve_model(sandbox: &Sandbox) -> Model {
    let model = Model::start();
    let config = format!("model: {{provider: custom, default: stand-in, base_url: '{}'}}\n", model.url);
    std::fs::write(sandbox.home.join("config.yaml"), config).unwrap();
    model
}

fn turn<'a>(id: &'a str, prompt: &'a str) -> [&'a str; 6] {
    ["--engine", "direct", "--resume", id, "-z", prompt]
}

#[track_caller]
fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "{expected:?} is not in: {text}");
}
