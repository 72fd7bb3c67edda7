-- The gaps that each `sweep` found, as in `explained_gaps`. The `whole_` times are those before any cut. In a gap that
-- `is_filtered`, work ran that --kernel or --range leaves out. Only for one that `is_examined` does it matter what the
-- host did.

CREATE TABLE internal.swept_gaps (
    sweep VARCHAR, run INTEGER, device INTEGER, start_ns BIGINT, end_ns BIGINT, whole_start_ns BIGINT, whole_end_ns BIGINT,
    next_id BIGINT, before_tiny BOOLEAN, is_filtered BOOLEAN, is_examined BOOLEAN, gaps BIGINT, idle_ns BIGINT
)
