-- How long each device was idle because tracekit paused the program or recorded nothing.

SELECT device, sum(idle_ns)::BIGINT AS paused_ns FROM internal.idle_gaps WHERE cause = 'tracekit' GROUP BY device

-- Without pauses:
SELECT NULL::INTEGER AS device, NULL::BIGINT AS paused_ns WHERE false
