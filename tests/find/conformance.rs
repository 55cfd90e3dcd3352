//! Search against the real Hermes' own, on queries that its reading makes surprising.

use serde_json::json;

use super::{assert_includes, items};
use crate::support::RealHermes;

#[test]
#[ignore = "needs a real Hermes"]
fn search_finds_all_that_hermes_finds() {
    let queries = [
        "function",
        "image_url",
        "png",
        "docker:build",
        "(docker)",
        "pip-install",
        "apt.get",
        "\"install -y\"",
        "is",
        "a",
        "the NOT dock",
        "the NOT docker build",
        "redis OR nginx log",
        "*docker",
        "dep*",
        "CRÈME",
        "brulee",
        "сервер*",
        "psycopg2+",
        "call",
        "备份",
        "迁移计划",
        "\"docker",
        "read_file",
    ];
    let (hermes, sandbox) = RealHermes::with_its_store();
    let ask = format!(
        "[[{{'id': m['id']}} for m in db.search_messages(q, limit=500)] for q in {}]",
        json!(queries)
    );
    let answers = hermes.ask(&sandbox, &ask);
    assert!(items(&answers).iter().filter(|hits| !items(hits).is_empty()).count() > queries.len() / 2);
    for (query, theirs) in queries.iter().zip(items(&answers)) {
        assert_includes(&sandbox, query, theirs);
    }
}
