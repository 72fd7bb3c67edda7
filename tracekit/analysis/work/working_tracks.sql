-- The tracks that have device work, before filters, and how much.

CREATE TABLE internal.working_tracks AS
SELECT track, count(*) AS launches, bool_or(kind = 'kernel') AS has_kernels
FROM stored.events
WHERE kind IN ('kernel', 'copy', 'fill')
GROUP BY track
