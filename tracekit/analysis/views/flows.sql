-- Edges between events, other than from a host call to its device work, which is `launch_id`.
--
-- input: The input that it came from.
-- name: The edge's name.
-- category: The source's own category.
-- from_track: The track that it leaves.
-- from_ns: When it leaves.
-- to_track: The track that it reaches.
-- to_ns: When it arrives.
-- to_next: True if it ends at the next event to start there, and not at the one that is running.
-- args: The source's other arguments, as JSON text.

SELECT a.input, f.name, f.category, f.from_track, f.from_ns, f.to_track, f.to_ns, f.to_next, f.args
FROM internal.selected_flows f
JOIN internal.selected_tracks a ON a.id = f.from_track
JOIN internal.selected_tracks b ON b.id = f.to_track
