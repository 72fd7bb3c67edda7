-- Every host call that has possible times, before filters. `in_driver` says that it belongs to a GPU runtime or driver,
-- and `holds` that it can hold up the host. IN, unlike a join, never builds its hash table from the calls.

SELECT
    track, start_ns, start_ns + duration_ns AS end_ns,
    name IN (SELECT name FROM internal.call_classes WHERE class IS NOT NULL) AS in_driver,
    name IN (SELECT name FROM internal.call_classes WHERE holds) AS holds
FROM internal.events
WHERE kind = 'api' AND start_ns IS NOT NULL AND duration_ns IS NOT NULL
