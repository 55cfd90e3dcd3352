//! Import files as people save them.

use super::*;

const RECORDS: [&str; 2] = [
    r#"{"id": "a", "source": "cli", "title": "Café # 窑 // 1", "started_at": 1780000000, "messages": []}"#,
    r#"{"id": "b", "source": "cli", "title": "Сводка", "started_at": 1780000001, "messages": []}"#,
];

#[test]
fn comments_between_records_are_passed_over_in_every_encoding() {
    let [first, second] = RECORDS;
    let lines = format!("# from the laptop\n{first} // the first\n  // {{\"id\": \"left out\"}}\n{second}\n");
    let array = format!("// from the laptop\n[\n  {first},\n  # a note\n  {second}\n]\n");
    for (way, bytes) in [lines, array].iter().flat_map(|text| as_editors_save(text)) {
        let sandbox = Sandbox::empty();
        sandbox.run_with_input(&["import", "-"], &bytes).succeeds();
        assert_eq!(
            sandbox.column::<String>("SELECT title FROM sessions ORDER BY id"),
            ["Café # 窑 // 1", "Сводка"],
            "{way}"
        );
    }
}
