-- A result is served at other sizes than its problem's, and learns from the programs that it is served to.
-- It is tuned for time or for energy, and a problem keeps one for each.

DROP VIEW results;
DROP VIEW trials;

ALTER TABLE study ADD COLUMN objective TEXT NOT NULL DEFAULT 'time'; -- its fingerprint covers this
ALTER TABLE trial ADD COLUMN joules REAL;                            -- of a launch; NULL unless tuned for energy

-- SQLite cannot change a UNIQUE constraint, so the table is made anew. Foreign keys are off meanwhile.
CREATE TABLE new_result (
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    owner            INTEGER NOT NULL,
    key              TEXT NOT NULL, -- the kernel's, so that a lookup needs one index
    target_id        INTEGER NOT NULL REFERENCES target,
    problem          TEXT NOT NULL,
    reads_parameters INTEGER NOT NULL, -- 1: only for callers that read the parameters that the host sees
    shape            TEXT NOT NULL,    -- covers the objective, so a lookup finds only results for its own
    kernel_id        INTEGER NOT NULL REFERENCES kernel,
    study_id         INTEGER REFERENCES study ON DELETE SET NULL,
    job_id           INTEGER REFERENCES job ON DELETE SET NULL,
    baseline_ms      REAL NOT NULL,
    baseline_spread  REAL NOT NULL,
    best_ms          REAL NOT NULL,
    best_spread      REAL NOT NULL,
    changes          TEXT NOT NULL,
    confirmed_at     REAL NOT NULL,
    imported         INTEGER NOT NULL DEFAULT 0,
    bits             TEXT,
    drop_in          INTEGER NOT NULL DEFAULT 0,
    tolerance        REAL NOT NULL DEFAULT 0,
    unexamined       INTEGER NOT NULL DEFAULT 0,
    withheld         INTEGER NOT NULL DEFAULT 0,
    obstacle         TEXT,
    objective        TEXT NOT NULL DEFAULT 'time' CHECK (objective IN ('time', 'energy')),
    baseline_joules  REAL, -- of a launch; both are NULL unless the objective is energy
    best_joules      REAL,
    UNIQUE (key, owner, target_id, problem, reads_parameters, objective)
);
INSERT INTO sqlite_sequence SELECT 'new_result', seq FROM sqlite_sequence WHERE name = 'result';
INSERT INTO new_result SELECT *, 'time', NULL, NULL FROM result;
DROP TABLE result;
ALTER TABLE new_result RENAME TO result;

CREATE INDEX result_to_serve
ON result (key, owner, target_id, problem, shape, reads_parameters, baseline_ms, best_ms, withheld);
CREATE INDEX result_by_kernel ON result (kernel_id);
CREATE INDEX result_by_study ON result (study_id);
CREATE INDEX result_by_job ON result (job_id);
CREATE INDEX result_unexamined ON result (id) WHERE unexamined;

CREATE VIEW results AS
SELECT r.id, r.owner, k.name AS kernel, t.device, t.driver, r.problem, json_extract(v.launch, '$.config') AS config,
       v.assumptions, r.reads_parameters, r.baseline_ms, r.best_ms, r.baseline_ms / r.best_ms AS speedup,
       v.load_ms, r.confirmed_at, r.imported, r.bits, r.drop_in, r.withheld,
       r.objective, r.baseline_joules, r.best_joules
FROM result r
JOIN kernel k ON k.id = r.kernel_id
JOIN target t ON t.id = r.target_id
JOIN variant v ON v.result_id = r.id AND v.rank = 0;

CREATE VIEW trials AS
SELECT x.id, k.owner, k.name AS kernel, t.device, t.driver, s.problem, x.job_id AS job, x.stage, x.config,
       x.outcome, x.ms, x.spread, x.runs, x.build_ms, x.resources, x.detail, x.elapsed_s, x.ended_at, x.imported,
       x.bits, s.objective, x.joules
FROM trial x
JOIN study s ON s.id = x.study_id
JOIN kernel k ON k.id = s.kernel_id
JOIN target t ON t.id = s.target_id
WHERE x.outcome <> 'running';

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
