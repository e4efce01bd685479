-- Times are Unix milliseconds; windows and watermarks are Unix seconds. Unsigned 64-bit digests
-- and checksums are kept as the signed number with the same bits.

CREATE TABLE store (
    id       TEXT   NOT NULL,
    owner    TEXT   NOT NULL,
    -- Rises whenever records are staged, so that an idle builder need read nothing else.
    revision BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE definitions (
    id           INTEGER PRIMARY KEY,
    definition   TEXT   NOT NULL,
    activated_at BIGINT NOT NULL
);

CREATE TABLE streams (
    name       TEXT PRIMARY KEY,
    filing     TEXT NOT NULL,
    topic      TEXT NOT NULL DEFAULT '',
    cluster_id TEXT NOT NULL DEFAULT '',
    topic_id   TEXT NOT NULL DEFAULT ''
);

CREATE TABLE positions (
    stream        TEXT    NOT NULL REFERENCES streams (name),
    partition_id  INTEGER NOT NULL,
    next_offset   BIGINT  NOT NULL DEFAULT 0,
    watermark     BIGINT  NOT NULL DEFAULT 0,
    complete_from BIGINT  NOT NULL DEFAULT 0,
    PRIMARY KEY (stream, partition_id)
);

-- The offsets that each commit covered. A commit goes by the revision that it made.
CREATE TABLE advances (
    stream       TEXT    NOT NULL,
    partition_id INTEGER NOT NULL,
    from_offset  BIGINT  NOT NULL,
    to_offset    BIGINT  NOT NULL,
    lost         BOOLEAN NOT NULL,
    revision     BIGINT  NOT NULL,
    PRIMARY KEY (stream, partition_id, from_offset)
);
CREATE INDEX advances_lost ON advances (stream) WHERE lost;

CREATE TABLE files (
    id       INTEGER PRIMARY KEY,
    stream   TEXT   NOT NULL,
    name     TEXT   NOT NULL UNIQUE,
    size     BIGINT NOT NULL,
    checksum BIGINT NOT NULL,
    revision BIGINT NOT NULL
);

CREATE TABLE segments (
    stream       TEXT    NOT NULL,
    window_start BIGINT  NOT NULL,
    window_end   BIGINT  NOT NULL,
    file_id      BIGINT  NOT NULL REFERENCES files (id),
    row_group    INTEGER NOT NULL,
    records      BIGINT  NOT NULL,
    tombstones   BIGINT  NOT NULL,
    untimed      BIGINT  NOT NULL,
    digest       BIGINT  NOT NULL,
    PRIMARY KEY (stream, window_start, file_id)
);

-- The segments added up by window, so that planning does not grow with the number of files.
CREATE TABLE raw_windows (
    stream       TEXT   NOT NULL,
    window_start BIGINT NOT NULL,
    records      BIGINT NOT NULL,
    tombstones   BIGINT NOT NULL,
    untimed      BIGINT NOT NULL,
    digest       BIGINT NOT NULL,
    PRIMARY KEY (stream, window_start)
);

CREATE TABLE lease (
    holder     TEXT   NOT NULL,
    epoch      BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
INSERT INTO lease VALUES ('', 0, 0);

-- One window of one table in one place: the store or a sink. An empty fingerprint means that what
-- the place holds is not known to be right, and `doubt` says why.
CREATE TABLE publications (
    table_name   TEXT    NOT NULL,
    window_start BIGINT  NOT NULL,
    place        TEXT    NOT NULL,
    fingerprint  TEXT    NOT NULL DEFAULT '',
    doubt        TEXT    NOT NULL DEFAULT '',
    definition   TEXT    NOT NULL DEFAULT '',
    layout       TEXT    NOT NULL DEFAULT '',
    row_count    BIGINT  NOT NULL DEFAULT 0,
    checksum     BIGINT  NOT NULL DEFAULT 0,
    object       TEXT    NOT NULL DEFAULT '',
    ledger       TEXT    NOT NULL DEFAULT '',
    closed       BOOLEAN NOT NULL DEFAULT FALSE,
    published_at BIGINT  NOT NULL DEFAULT 0,
    PRIMARY KEY (table_name, window_start, place)
);

-- The tables whose new layout is being built beside the one that readers still see.
CREATE TABLE unswapped (table_name TEXT PRIMARY KEY);

CREATE TABLE attempts (
    id           INTEGER PRIMARY KEY,
    table_name   TEXT    NOT NULL,
    window_start BIGINT  NOT NULL,
    try          INTEGER NOT NULL,
    reason       TEXT    NOT NULL,
    definition   TEXT    NOT NULL,
    started_at   BIGINT  NOT NULL,
    finished_at  BIGINT  NOT NULL DEFAULT 0,
    row_count    BIGINT  NOT NULL DEFAULT 0,
    error        TEXT    NOT NULL DEFAULT '',
    -- True from a window's first try until one needs no other after it.
    unresolved   BOOLEAN NOT NULL DEFAULT TRUE
);
CREATE INDEX attempts_unresolved ON attempts (table_name, window_start) WHERE unresolved;

CREATE TABLE requests (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    selection TEXT    NOT NULL,
    taken     BOOLEAN NOT NULL DEFAULT FALSE,
    done      BOOLEAN NOT NULL DEFAULT FALSE,
    error     TEXT    NOT NULL DEFAULT ''
);
CREATE INDEX requests_open ON requests (id) WHERE NOT done;
