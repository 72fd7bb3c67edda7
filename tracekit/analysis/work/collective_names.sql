-- The names of the collective kernels.

CREATE TABLE internal.collective_names AS SELECT name FROM internal.launched_names WHERE internal.is_collective(name)

-- Without collectives:
SELECT NULL::VARCHAR AS name WHERE false
