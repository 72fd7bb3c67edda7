-- The names of all host calls, each with its `call_class` and its number of calls. One that `holds` can hold up the host.

CREATE TABLE internal.call_classes AS
SELECT *, internal.call_class(name) AS class, class NOT IN ('launch', 'other') AS holds
FROM (SELECT name, count(*) AS calls FROM stored.events WHERE kind = 'api' GROUP BY name)
