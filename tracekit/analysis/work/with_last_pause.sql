-- The `gaps`, each with `resumed_ns`: the end of the last pause of its run that began before its `whole_end_ns`.

CREATE MACRO internal.with_last_pause(gaps) AS TABLE
SELECT g.*, p.start_ns + p.duration_ns AS resumed_ns
FROM query_table(gaps) g
ASOF LEFT JOIN (FROM internal.events WHERE kind = 'pause') p ON p.run = g.run AND whole_end_ns > p.start_ns

-- Without pauses:
CREATE MACRO internal.with_last_pause(gaps) AS TABLE SELECT *, NULL::BIGINT AS resumed_ns FROM query_table(gaps)
