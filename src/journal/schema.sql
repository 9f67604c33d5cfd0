-- Format 1. Times are microseconds since the epoch; `options`, `event`, `message`, `command` and `marks` are JSON.

-- The truth. Every other table is an index over it, or work that is not done yet.
CREATE TABLE events (
    run INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    time INTEGER NOT NULL,
    -- One of these two is set.
    event TEXT,
    shape INTEGER,
    PRIMARY KEY (run, seq)
) WITHOUT ROWID;
CREATE INDEX events_by_shape ON events (shape) WHERE shape IS NOT NULL;

-- The events that list a graph. They are large and seldom change, so runs share them. `digest` is the event's SHA-256.
CREATE TABLE shapes (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    event TEXT NOT NULL
);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    environment TEXT NOT NULL,
    key TEXT,
    options TEXT NOT NULL,
    phase TEXT NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER,
    bytes_billed INTEGER,
    -- Of the latest owner, for display only: the lock file says whether it lives.
    pid INTEGER NOT NULL
);
CREATE INDEX runs_by_environment ON runs (environment, id);
CREATE UNIQUE INDEX runs_by_key ON runs (environment, key) WHERE key IS NOT NULL;
CREATE INDEX open_runs ON runs (id) WHERE phase = 'started';

-- How each node last ended.
CREATE TABLE latest (
    environment TEXT NOT NULL,
    node TEXT NOT NULL,
    run INTEGER NOT NULL,
    state TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    time INTEGER NOT NULL,
    PRIMARY KEY (environment, node)
) WITHOUT ROWID;

-- Work under way. `key` is a node or a table; `token` is in the environment of the attempt's processes.
CREATE TABLE claims (
    environment TEXT NOT NULL,
    key TEXT NOT NULL,
    run INTEGER NOT NULL,
    node TEXT NOT NULL,
    token TEXT NOT NULL,
    PRIMARY KEY (environment, key)
) WITHOUT ROWID;

-- Announcements that are committed with their area's success and not yet on the bus.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    environment TEXT NOT NULL,
    run INTEGER NOT NULL,
    message TEXT NOT NULL
);

-- From other processes to a run's owner. `reply` is empty for a command that was taken, else why it was not.
CREATE TABLE commands (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL,
    command TEXT NOT NULL,
    reply TEXT
);

CREATE TABLE marks (
    environment TEXT PRIMARY KEY,
    marks TEXT NOT NULL
);
