-- The device was idle while its next work was on its way.
--
-- Finding: launch gaps
-- Evidence: The {gpu} is idle for {cost} while its next work is being launched, in {gaps|gap|gaps} of up to
--   {longest_ns}.
-- Advice: Launch fewer and larger kernels[, or {replay}][is_opencl?, or enqueue many before each wait].
-- Command: idle[stepped? --steady]

FROM gap_totals WHERE cause = 'launch gaps' AND NOT before_tiny
