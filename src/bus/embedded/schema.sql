-- Format 1 of an environment's embedded bus. Times are microseconds since the epoch.

CREATE TABLE IF NOT EXISTS messages (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Random, so that a bus which is deleted and made anew repeats no id that a journal has seen.
    id TEXT NOT NULL,
    published INTEGER NOT NULL,
    topic TEXT NOT NULL,
    data TEXT NOT NULL,
    -- A JSON object.
    attributes TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS subscriptions (
    area TEXT PRIMARY KEY,
    -- The position of the last message that was acknowledged.
    position INTEGER NOT NULL
) WITHOUT ROWID;

PRAGMA user_version = 1;
