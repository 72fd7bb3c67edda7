-- Every host call that has possible times, before filters, with its `call_class`.

WITH classes AS (
    SELECT name, internal.call_class(name) AS class FROM (SELECT DISTINCT name FROM stored.events WHERE kind = 'api')
)
SELECT id, part, run, track, pid, correlation, name, class, start_ns, start_ns + duration_ns AS end_ns
FROM internal.events JOIN internal.runs USING (part) LEFT JOIN classes USING (name)
WHERE kind = 'api' AND start_ns IS NOT NULL AND duration_ns IS NOT NULL
