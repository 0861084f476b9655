-- docs/database.md describes these tables. An owner is a user id, or -1 for what is published to everyone.

CREATE TABLE target (
    id               INTEGER PRIMARY KEY,
    hash             TEXT NOT NULL UNIQUE,
    vendor           TEXT NOT NULL,
    device           TEXT NOT NULL,
    compute_units    INTEGER NOT NULL,
    platform_version TEXT NOT NULL,
    device_version   TEXT NOT NULL,
    driver           TEXT NOT NULL,
    unroll_hint      TEXT CHECK (unroll_hint IN ('pragma', 'attribute', 'none')) -- NULL until probed
);

-- One version of a kernel: its key hashes the source with its includes, the name and the options.
CREATE TABLE kernel (
    id    INTEGER PRIMARY KEY,
    owner INTEGER NOT NULL,
    key   TEXT NOT NULL,
    name  TEXT NOT NULL,
    UNIQUE (owner, key)
);
CREATE INDEX kernel_by_name ON kernel (name, owner);

-- The text files that jobs came with, as a JSON object from name to contents.
CREATE TABLE source (
    id    INTEGER PRIMARY KEY,
    owner INTEGER NOT NULL,
    hash  TEXT NOT NULL,
    files TEXT NOT NULL,
    UNIQUE (owner, hash)
);

CREATE TABLE job (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    owner        INTEGER NOT NULL,
    kernel_id    INTEGER NOT NULL REFERENCES kernel,
    source_id    INTEGER NOT NULL REFERENCES source,
    name         TEXT NOT NULL,
    document     TEXT NOT NULL, -- the job file
    data         TEXT NOT NULL, -- JSON: data file's name to the hash of its contents
    settings     TEXT NOT NULL, -- JSON: what the submitter chose besides
    once         TEXT,          -- the job is queued only if none with this text is recent
    state        TEXT NOT NULL CHECK (state IN ('queued', 'done', 'failed', 'cancelled')),
    error        TEXT,
    message      TEXT,
    submitted_at REAL NOT NULL, -- seconds since 1970, as are all *_at
    finished_at  REAL
);
CREATE INDEX job_by_owner ON job (owner, id);
CREATE INDEX job_by_kernel ON job (kernel_id);
CREATE INDEX job_by_source ON job (source_id);
CREATE INDEX job_by_once ON job (owner, once) WHERE once IS NOT NULL;
CREATE INDEX job_queued ON job (id) WHERE state = 'queued';

-- The trials that can stand in for one another.
CREATE TABLE study (
    id          INTEGER PRIMARY KEY,
    kernel_id   INTEGER NOT NULL REFERENCES kernel,
    target_id   INTEGER NOT NULL REFERENCES target,
    problem     TEXT NOT NULL, -- JSON with sorted keys, as is every problem and config
    fingerprint TEXT NOT NULL,
    knobs       TEXT NOT NULL, -- JSON, as of the latest job
    UNIQUE (kernel_id, target_id, problem, fingerprint)
);

CREATE TABLE trial (
    id        INTEGER PRIMARY KEY,
    study_id  INTEGER NOT NULL REFERENCES study ON DELETE CASCADE,
    job_id    INTEGER REFERENCES job ON DELETE SET NULL,
    config    TEXT NOT NULL, -- every parameter, and each other knob that is not at its baseline
    stage     TEXT NOT NULL CHECK (stage IN ('search', 'confirm')),
    outcome   TEXT NOT NULL CHECK (outcome IN ('running', 'ok', 'wrong', 'build_failed', 'launch_failed',
                                               'crashed', 'timed_out', 'duplicate')),
    attempts  INTEGER NOT NULL DEFAULT 0, -- starts that never ended
    ms        REAL,
    spread    REAL, -- half the interquartile range, over the median
    runs      INTEGER NOT NULL DEFAULT 0,
    build_ms  REAL,
    limit_s   REAL, -- the time limit that a timed_out trial met
    code      TEXT, -- hash of the machine code and the launch
    resources TEXT, -- JSON: registers, spills and local memory, where the driver tells
    detail    TEXT,
    elapsed_s REAL NOT NULL, -- of the job's budget, when the trial ended
    ended_at  REAL NOT NULL,
    imported  INTEGER NOT NULL DEFAULT 0, -- 1: measured on another host
    UNIQUE (study_id, config)
);
CREATE INDEX trial_by_study ON trial (study_id);
CREATE INDEX trial_by_job ON trial (job_id);

-- What a job came to on one target and problem.
CREATE TABLE task (
    job_id   INTEGER NOT NULL REFERENCES job ON DELETE CASCADE,
    study_id INTEGER NOT NULL REFERENCES study ON DELETE CASCADE,
    summary  TEXT NOT NULL, -- JSON: an entry of `hone tune --json`
    PRIMARY KEY (job_id, study_id)
);
CREATE INDEX task_by_study ON task (study_id);

CREATE TABLE result (
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    owner            INTEGER NOT NULL,
    key              TEXT NOT NULL, -- the kernel's, so that a lookup needs one index
    target_id        INTEGER NOT NULL REFERENCES target,
    problem          TEXT NOT NULL,
    reads_parameters INTEGER NOT NULL, -- 1: only for callers that read the parameters that the host sees
    shape            TEXT NOT NULL,
    kernel_id        INTEGER NOT NULL REFERENCES kernel,
    study_id         INTEGER REFERENCES study ON DELETE SET NULL,
    job_id           INTEGER REFERENCES job ON DELETE SET NULL,
    baseline_ms      REAL NOT NULL,
    baseline_spread  REAL NOT NULL,
    best_ms          REAL NOT NULL,
    best_spread      REAL NOT NULL,
    changes          TEXT NOT NULL, -- JSON: how the best config differs from the baseline, and what each gains
    confirmed_at     REAL NOT NULL,
    imported         INTEGER NOT NULL DEFAULT 0, -- 1: confirmed on another host, and not raced on this one
    UNIQUE (key, owner, target_id, problem, reads_parameters)
);
-- All that an exact lookup reads of a result, which spares it the table's page.
CREATE INDEX result_to_serve ON result (key, owner, target_id, problem, shape, reads_parameters, baseline_ms, best_ms);
CREATE INDEX result_by_kernel ON result (kernel_id);
CREATE INDEX result_by_study ON result (study_id);
CREATE INDEX result_by_job ON result (job_id);

-- A result's variants in the order that a launch tries them. The last is the baseline.
CREATE TABLE variant (
    place       INTEGER PRIMARY KEY CHECK (place = 4 * result_id + rank), -- so that a lookup needs no index
    result_id   INTEGER NOT NULL REFERENCES result ON DELETE CASCADE,
    rank        INTEGER NOT NULL CHECK (rank BETWEEN 0 AND 2),
    config      TEXT NOT NULL, -- as in trial
    assumptions TEXT NOT NULL, -- JSON list
    launch      TEXT NOT NULL, -- JSON: the config with every knob, options, global, local
    load_ms     REAL,
    checksum    TEXT, -- of the binary
    source      TEXT, -- NULL where it is the job's own
    binary      BLOB,
    UNIQUE (result_id, rank)
);

-- The best config of each result that was ever imported, so that it is raced here once and only once.
CREATE TABLE contender (
    study_id INTEGER NOT NULL REFERENCES study ON DELETE CASCADE,
    config   TEXT NOT NULL,
    shape    TEXT NOT NULL,
    job_id   INTEGER REFERENCES job ON DELETE SET NULL, -- the job that it came with
    race     INTEGER, -- the number of the job that races it, which may have been removed since
    PRIMARY KEY (study_id, config)
);
CREATE INDEX contender_by_job ON contender (job_id);

CREATE VIEW results AS
SELECT r.id, r.owner, k.name AS kernel, t.device, t.driver, r.problem, json_extract(v.launch, '$.config') AS config,
       v.assumptions, r.reads_parameters, r.baseline_ms, r.best_ms, r.baseline_ms / r.best_ms AS speedup,
       v.load_ms, r.confirmed_at, r.imported
FROM result r
JOIN kernel k ON k.id = r.kernel_id
JOIN target t ON t.id = r.target_id
JOIN variant v ON v.result_id = r.id AND v.rank = 0;

CREATE VIEW trials AS
SELECT x.id, k.owner, k.name AS kernel, t.device, t.driver, s.problem, x.job_id AS job, x.stage, x.config,
       x.outcome, x.ms, x.spread, x.runs, x.build_ms, x.resources, x.detail, x.elapsed_s, x.ended_at, x.imported
FROM trial x
JOIN study s ON s.id = x.study_id
JOIN kernel k ON k.id = s.kernel_id
JOIN target t ON t.id = s.target_id
WHERE x.outcome <> 'running';
