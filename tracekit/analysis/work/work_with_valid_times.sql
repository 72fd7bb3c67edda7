-- The device work in the table of events that `chosen` names. `timed` says whether its times can be believed.

CREATE MACRO internal.work_with_valid_times(chosen) AS TABLE
SELECT
    e.*,
    e.start_ns IS NOT NULL AND duration_ns IS NOT NULL AND coalesce(
        e.start_ns BETWEEN earliest_ns AND latest_ns AND duration_ns <= longest_ns
            AND NOT (zero_is_stray AND e.start_ns = 0),
        true
    ) AS timed
FROM query_table(chosen) e LEFT JOIN internal.plausible_times USING (part)
WHERE kind IN ('kernel', 'copy', 'fill')

-- Without room for strays:
CREATE MACRO internal.work_with_valid_times(chosen) AS TABLE
SELECT *, start_ns IS NOT NULL AND duration_ns IS NOT NULL AS timed FROM query_table(chosen) WHERE kind IN ('kernel', 'copy', 'fill')
