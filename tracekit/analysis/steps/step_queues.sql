-- The tracks in whose work steps are sought, numbered by `place`. An export that was filtered lacks some of its
-- launches, and so its steps.

CREATE TABLE internal.step_queues AS
SELECT track, run, device, id_scope, launches, (row_number() OVER (ORDER BY run, device, track) - 1)::INTEGER AS place
FROM internal.selected_tracks t JOIN internal.working_tracks ON track = t.id JOIN internal.id_scopes USING (part)
WHERE device IS NOT NULL AND device NOT IN (FROM internal.partial_devices)
