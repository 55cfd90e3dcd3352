-- A new kept store, but for its search index. Titles can repeat, and a session's parent need not be kept.
-- The columns that refuse NULL are those by which a salvage tells the rows of one table from another's.
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    model TEXT,
    model_config TEXT,
    system_prompt TEXT,
    system_prompt_hash TEXT,
    parent_session_id TEXT,
    started_at REAL NOT NULL,
    ended_at REAL,
    end_reason TEXT,
    message_count INTEGER DEFAULT 0,
    title TEXT,
    archived INTEGER DEFAULT 0,
    pinned INTEGER DEFAULT 0,
    tool_names TEXT
);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL,
    role TEXT NOT NULL,
    timestamp REAL NOT NULL,
    active INTEGER DEFAULT 1,
    compacted INTEGER DEFAULT 0,
    tool_call_id TEXT,
    tool_name TEXT,
    tool_calls TEXT,
    content TEXT
);
CREATE TABLE petasos_copies (
    session_id TEXT PRIMARY KEY REFERENCES sessions(id) ON DELETE CASCADE,
    digest INTEGER,
    quick_digest INTEGER,
    id_offset INTEGER NOT NULL,
    kept_at REAL NOT NULL
);
CREATE TABLE system_prompts (hash TEXT PRIMARY KEY, prompt TEXT);
CREATE TABLE state_meta (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE schema_version (version INTEGER NOT NULL);
INSERT INTO schema_version VALUES (31);

CREATE INDEX idx_sessions_source ON sessions(source);
CREATE INDEX idx_sessions_parent ON sessions(parent_session_id);
CREATE INDEX idx_sessions_started ON sessions(started_at DESC);
CREATE INDEX idx_sessions_title ON sessions(title) WHERE title IS NOT NULL;
CREATE INDEX idx_sessions_system_prompt_hash ON sessions(system_prompt_hash);
CREATE INDEX idx_sessions_tool_names ON sessions(tool_names);
CREATE INDEX idx_messages_session ON messages(session_id, timestamp, active);
