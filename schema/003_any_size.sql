-- A result is served at other sizes than its problem's, and learns from the programs that it is served to.

ALTER TABLE variant ADD COLUMN any_size INTEGER NOT NULL DEFAULT 0; -- 1: right wherever its assumptions hold

ALTER TABLE result ADD COLUMN unfinished INTEGER NOT NULL DEFAULT 0; -- 1: its search was cut short
ALTER TABLE result ADD COLUMN silent INTEGER NOT NULL DEFAULT 0;     -- 1: the kernel is known not to print
ALTER TABLE result ADD COLUMN ranged TEXT NOT NULL DEFAULT '[]';     -- JSON: the arguments in its size classes
ALTER TABLE result ADD COLUMN left_out TEXT NOT NULL DEFAULT '[]';   -- JSON: the buffers that were not checked

-- These three follow from the rest, and are there for the indexes.
ALTER TABLE result ADD COLUMN global TEXT;                        -- JSON: the baseline's global size
ALTER TABLE result ADD COLUMN breadth INTEGER NOT NULL DEFAULT 0; -- size classes raced with an any-size variant
ALTER TABLE result ADD COLUMN scale REAL NOT NULL DEFAULT 1;      -- the product of the problem's values from 1 up

-- As problem_scale works it out. A problem is compact JSON, so each value follows a colon.
CREATE TRIGGER problem_changed AFTER UPDATE OF problem ON result BEGIN
    UPDATE result SET scale = (
        WITH RECURSIVE step (rest, product) AS (
            SELECT NEW.problem, 1.0
            UNION ALL
            SELECT substr(rest, instr(rest, ':') + 1),
                   min(1e300, product * max(1, CAST(substr(rest, instr(rest, ':') + 1) AS REAL)))
            FROM step WHERE instr(rest, ':'))
        SELECT max(product) FROM step)
    WHERE id = NEW.id;
END;
CREATE TRIGGER result_added AFTER INSERT ON result BEGIN
    UPDATE result SET problem = problem WHERE id = NEW.id;
END;

UPDATE result SET problem = problem,
    global = (SELECT json_extract(launch, '$.global') FROM variant WHERE result_id = result.id ORDER BY rank DESC);

CREATE INDEX result_by_scale ON result (key, owner, target_id, shape, scale, problem, reads_parameters, withheld);
CREATE INDEX drop_in_by_age ON result (key, owner, target_id) WHERE drop_in;
CREATE INDEX drop_in_by_global ON result (key, owner, target_id, global) WHERE drop_in;
CREATE INDEX drop_in_by_breadth ON result (key, owner, target_id, breadth) WHERE drop_in;
CREATE INDEX trial_unsound ON trial (config) WHERE outcome IN ('wrong', 'crashed');

-- How a variant fared against the original kernel in a size class.
CREATE TABLE raced (
    id        INTEGER PRIMARY KEY,
    result_id INTEGER NOT NULL REFERENCES result ON DELETE CASCADE,
    watcher   INTEGER NOT NULL, -- the user whose program timed it, or -1 for the tuning's own race
    class     TEXT NOT NULL,    -- JSON
    rank      INTEGER NOT NULL,
    speedup   REAL NOT NULL,
    UNIQUE (result_id, watcher, class, rank)
);

-- Configs whose output differed from the original's in a program. They outlast the results that had them.
CREATE TABLE withdrawal (
    owner     INTEGER NOT NULL,
    key       TEXT NOT NULL,
    target_id INTEGER NOT NULL REFERENCES target,
    config    TEXT NOT NULL,
    reason    TEXT NOT NULL,
    PRIMARY KEY (key, target_id, config, owner)
) WITHOUT ROWID;

-- What `hone run` remembers of a kernel, which need not have a job or a result.
CREATE TABLE memo (
    id     INTEGER PRIMARY KEY,
    owner  INTEGER NOT NULL,
    key    TEXT NOT NULL,
    target TEXT NOT NULL, -- its hash
    kernel TEXT NOT NULL, -- its name
    notes  TEXT NOT NULL, -- JSON
    UNIQUE (owner, key, target)
);
