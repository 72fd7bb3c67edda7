-- The calls in which the host of some `parts` waited for a device. Polling happens at any time, and marks nothing.

SELECT start_ns, start_ns + duration_ns AS end_ns
FROM stored.events
WHERE kind = 'api' AND part IN $parts AND start_ns IS NOT NULL AND duration_ns IS NOT NULL
    AND name IN (SELECT name FROM internal.call_classes WHERE class = 'wait' AND name NOT LIKE '%Query%')
