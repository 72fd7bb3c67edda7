-- The launches and time of the compute kernels that each `sweep` met. One kernel's rows must still be added up.

CREATE TABLE internal.swept_kernels (
    sweep VARCHAR, run INTEGER, device INTEGER, name_key UBIGINT, is_tiny BOOLEAN, calls BIGINT, clipped_ns BIGINT,
    unclipped_ns BIGINT
)
