-- A row per counter and interval.
--
-- input: The input that it came from.
-- rank: The input's rank in a parallel job.
-- pid: The process, for a counter of one process.
-- device: The device, for a counter of one device.
-- counter: Its name in `counters`.
-- start_ns: The interval's start, on the timeline.
-- end_ns: The interval's end.
-- value: In the counter's unit.

SELECT input, rank, pid, device, counter, start_ns, end_ns, value FROM internal.selected_samples
