-- The listener's tables. `area` is always the area that is to be started.

-- The announcements that have been taken, by which a duplicate is known.
CREATE TABLE received (
    environment TEXT NOT NULL,
    area TEXT NOT NULL,
    upstream TEXT NOT NULL,
    announcement TEXT NOT NULL,
    time INTEGER NOT NULL,
    PRIMARY KEY (environment, area, upstream, announcement)
) WITHOUT ROWID;
CREATE INDEX received_by_time ON received (environment, time);

-- The latest announcement of each upstream for a session time. The rows of one area and session time are a join.
CREATE TABLE joins (
    environment TEXT NOT NULL,
    area TEXT NOT NULL,
    session INTEGER NOT NULL,
    upstream TEXT NOT NULL,
    published INTEGER NOT NULL,
    covered INTEGER NOT NULL,
    -- When the join last changed while it had all upstreams; the same in all its rows. NULL while it is open.
    completed INTEGER,
    PRIMARY KEY (environment, area, session, upstream)
) WITHOUT ROWID;
CREATE INDEX open_joins ON joins (environment, area, session) WHERE completed IS NULL;
CREATE INDEX complete_joins ON joins (environment, completed) WHERE completed IS NOT NULL;

-- Runs that are due. A row stays until its run has ended, and `key` ties the two together across a crash.
CREATE TABLE starts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    environment TEXT NOT NULL,
    area TEXT NOT NULL,
    key TEXT NOT NULL,
    cause TEXT NOT NULL,
    session INTEGER NOT NULL
);
CREATE INDEX starts_by_area ON starts (environment, area, id);

-- No slot of `schedule` at or before `served` is due any more.
CREATE TABLE slots (
    environment TEXT NOT NULL,
    area TEXT NOT NULL,
    schedule TEXT NOT NULL,
    served INTEGER NOT NULL,
    PRIMARY KEY (environment, area)
) WITHOUT ROWID;
