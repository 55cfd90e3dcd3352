//! Adding rows to a store, as Hermes would.

use rusqlite::Connection;

pub fn now() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

/// All its rows are committed together when it is dropped.
pub struct Seed {
    pub db: Connection,
}

impl Seed {
    pub fn new(db: Connection) -> Self {
        db.execute_batch("PRAGMA foreign_keys = OFF; BEGIN IMMEDIATE").unwrap();
        Self { db }
    }

    /// An open `cli` session. `cells` is empty, or SQL such as `title = 'kiln', source = 'cron'`.
    pub fn session(&self, id: &str, started_at: f64, cells: &str) -> &Self {
        self.db
            .execute("INSERT INTO sessions (id, source, started_at) VALUES (?, 'cli', ?)", (id, started_at))
            .unwrap();
        if !cells.is_empty() {
            self.db.execute(&format!("UPDATE sessions SET {cells} WHERE id = ?"), [id]).unwrap();
        }
        self
    }

    pub fn message(&self, session: &str, role: &str, content: &str, at: f64) -> &Self {
        let insert = "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, ?, ?)";
        self.db.prepare_cached(insert).unwrap().execute((session, role, content, at)).unwrap();
        let count = "UPDATE sessions SET message_count = message_count + 1 WHERE id = ?";
        self.db.prepare_cached(count).unwrap().execute([session]).unwrap();
        self
    }

    /// Sets more cells of the message that was added last.
    pub fn with(&self, cells: &str) -> &Self {
        self.db
            .execute(&format!("UPDATE messages SET {cells} WHERE id = (SELECT max(id) FROM messages)"), [])
            .unwrap();
        self
    }

    /// A session with one prompt, both at `at`.
    pub fn chat(&self, id: &str, at: f64, cells: &str) -> &Self {
        self.session(id, at, cells).message(id, "user", &format!("prompt of {id}"), at)
    }
}

impl Drop for Seed {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.db.execute_batch("COMMIT").unwrap();
        }
    }
}
