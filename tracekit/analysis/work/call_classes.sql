-- The names of all host calls, each with its `call_class`.

CREATE TABLE internal.call_classes AS
SELECT name, internal.call_class(name) AS class FROM (SELECT DISTINCT name FROM stored.events WHERE kind = 'api')
