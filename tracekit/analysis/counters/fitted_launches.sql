-- The kernel launches that the fit read, by track and cell, with the start of one launch of that name and shape.

CREATE TABLE internal.fitted_launches (
    track BIGINT, name_key UBIGINT, shape_key UBIGINT, step INTEGER, calls BIGINT, total_ns BIGINT, example_ns BIGINT
)
