-- +goose Up
-- The UID of the run's job, by which a preemptor is found. It is empty for a run that has not changed since version 1.
ALTER TABLE runs ADD COLUMN job_uid TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_by_job_uid ON runs (job_uid);

-- The last lines of containers. They belong to the attempt that has the copy's UID.
CREATE TABLE tails (
    manager   TEXT   NOT NULL,
    -- The name and the UID of the LogTail on the worker. A later read of the same log has the same name.
    name      TEXT   NOT NULL,
    version   TEXT   NOT NULL,
    namespace TEXT   NOT NULL,
    copy_uid  TEXT   NOT NULL,
    ended_at  BIGINT NOT NULL,
    -- As JSON.
    tail      TEXT   NOT NULL,
    PRIMARY KEY (manager, name)
);
CREATE INDEX tails_by_copy ON tails (copy_uid);
CREATE INDEX tails_by_end ON tails (manager, ended_at);

-- The nodes on which each copy had pods. An MLRun has no room for them.
CREATE TABLE copy_nodes (
    manager  TEXT   NOT NULL,
    copy_uid TEXT   NOT NULL,
    began_at BIGINT NOT NULL,
    -- Far in the future while the copy goes on.
    ended_at BIGINT NOT NULL,
    -- As JSON.
    nodes    TEXT   NOT NULL,
    PRIMARY KEY (manager, copy_uid)
);
CREATE INDEX copy_nodes_by_end ON copy_nodes (manager, ended_at);
