-- The names of all kernels, before filters. `name_key` stands for a name where it would be most of a row's memory.

CREATE TABLE internal.launched_names AS
SELECT name, hash(name) AS name_key FROM (SELECT DISTINCT name FROM stored.events WHERE kind = 'kernel')
