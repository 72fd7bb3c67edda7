-- The threads and queues that events lie on.
--
-- id: Unique across inputs.
-- input: The input that it came from.
-- rank: The input's rank in a parallel job.
-- host: The input's host.
-- kind: `thread`, `queue`, or `process` for what belongs to no one thread.
-- name: The thread's or queue's name.
-- process_name: The process's name.
-- pid: The process.
-- tid: The thread.
-- device: The queue's device.
-- queue: The queue or stream.
-- sort_index: The place that the source gives it among its siblings.
-- args: What else the source says of it, as JSON text.

SELECT id, input, rank, host, kind, name, process_name, pid, tid, device, queue, sort_index, args
FROM internal.selected_tracks
