-- The names of ranges that call them steps.

CREATE TABLE internal.step_range_names AS
SELECT name FROM stored.events WHERE kind = 'range' GROUP BY name
HAVING regexp_full_match(any_value(name), '(?i)(profiler|train(ing)?|time)?[ _.-]?(step|iter|iteration)([^a-z].*)?')
