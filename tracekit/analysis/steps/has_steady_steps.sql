-- Whether the inputs have steady steps, in the selected period or not. With --kernel or --range they are not sought.

SELECT EXISTS (FROM internal.steady_periods) AS has_steady_steps

-- Without all names:
SELECT false AS has_steady_steps
