-- The names of all host calls, each with its `call_class`, its number of calls and the longest of them.

CREATE TABLE internal.call_classes AS
SELECT name, internal.call_class(name) AS class, count(*) AS calls, max(duration_ns) AS longest_ns
FROM stored.events
WHERE kind = 'api'
GROUP BY name
