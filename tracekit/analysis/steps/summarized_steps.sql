-- The steady steps that the summary and the critical path are about. With --kernel or --range there are none, since
-- the selected work is then only a part of each step.

FROM internal.selected_steps WHERE phase = 'steady'

-- Without all names:
SELECT *, NULL::VARCHAR AS phase, NULL::BIGINT AS duration_ns FROM internal.found_steps WHERE false
