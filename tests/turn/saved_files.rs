//! Hermes' `config.yaml` and `.env` as people save them.

use super::*;
use crate::manual::as_editors_save;

const CONFIG: &str = "# Réglages\nmodel:  # 模型\n  provider: custom\n  default: \"modèle 窑\"\n  base_url: URL\n  key_env: KEY\n";

fn model_and_key(rig: &Rig) -> (Value, Option<String>) {
    rig.run(&["-z", "hi", "--engine", "direct"]).succeeds();
    let request = rig.model.last();
    (request.body["model"].clone(), request.key.map(|key| key.trim_start_matches("Bearer ").to_owned()))
}

#[test]
fn both_files_read_the_same_in_every_encoding() {
    let rig = Rig::new();
    let configs = as_editors_save(&CONFIG.replace("URL", &rig.model.url));
    for ((way, config), (_, variables)) in
        configs.into_iter().zip(as_editors_save("# ключи\nKEY=sk-1\nNAME=José\n"))
    {
        fs::write(rig.home.join("config.yaml"), config).unwrap();
        fs::write(rig.home.join(".env"), variables).unwrap();
        assert_eq!(model_and_key(&rig), ("modèle 窑".into(), Some("sk-1".into())), "{way}");
    }
}

#[test]
fn a_variable_can_be_exported_quoted_and_commented() {
    let rig = Rig::new();
    rig.configure(CONFIG);
    for line in [
        "export KEY=sk-1",
        "export\tKEY = \"sk-1\" # mine",
        "  KEY='sk-1'",
        "'KEY'=sk-1",
        "KEY=sk-1  # old: sk-0",
    ] {
        fs::write(rig.home.join(".env"), line).unwrap();
        assert_eq!(model_and_key(&rig).1.as_deref(), Some("sk-1"), "{line}");
    }
}

#[test]
fn another_encoding_is_refused_where_it_would_garble_a_value() {
    let rig = Rig::new();
    let save = |tail: &[u8]| {
        let head = format!("model:\n  provider: custom\n  base_url: {}\n", rig.model.url);
        fs::write(rig.home.join("config.yaml"), [head.as_bytes(), tail].concat()).unwrap();
    };
    save(b"  default: m  # r\xe9glage\n");
    assert_eq!(model_and_key(&rig).0, "m");
    save(b"  default: mod\xe8le\n");
    assert!(rig.error(&["-z", "hi", "--engine", "direct"], 1, "unsupported").contains("not UTF-8"));
    fs::write(rig.home.join("config.yaml"), b"\xff\xfe\0\0a\0\0\0").unwrap();
    assert!(rig.error(&["-z", "hi", "--engine", "direct"], 1, "unsupported").contains("UTF-32"));
}
