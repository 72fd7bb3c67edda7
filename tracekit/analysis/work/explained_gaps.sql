-- The stretches between a device's selected work that each `sweep` found, with their causes. `next_id` is the work that
-- ended a gap. A gap of `short_gap_ns` or more has the `thread` and `site` that launched it. Of the shorter and the
-- filtered ones, at least the 100 longest have rows, and the rest only add to the `gaps` and `idle_ns` of those rows.
-- The `partial_devices` have none, since other work may have run there.

CREATE TABLE internal.explained_gaps (
    sweep VARCHAR, run INTEGER, device INTEGER, start_ns BIGINT, end_ns BIGINT, cause VARCHAR, next_id BIGINT, thread BIGINT,
    site BIGINT, before_tiny BOOLEAN, gaps BIGINT, idle_ns BIGINT
)
