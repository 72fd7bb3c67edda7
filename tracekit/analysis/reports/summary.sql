-- Where did the time go, and what should I look at first?
--
-- finding: About the steady steps, or the whole run if it has none: `kernel`, `tiny launches`, `copies`, `communication`,
--   `throttling`, `straggler`, `drift`, or a cause of idle time: `host late`, `host waiting`, `launch gaps` or `idle`.
--   Then come those about other times: `slow steps`, which rank with the former if they recur,
--   `unusual steps`, `after the steps` and `start-up`.
-- name: The kernel, for a finding about one.
-- time_ns: The most that fixing it could gain, added up over steps and devices. Findings can overlap. For a kernel
--   with a known cause, it is the gain that `report causes` expects. For an efficient one it is all its time, and
--   the row ranks as if it were half. For the findings about other times, it is the time in their sentence.
-- share_pct: That, as a share of the steady steps' time. With no steps, it is a share of the devices' spans plus the
--   time of any kernels that have no timestamps. NULL for the findings about other times.
-- evidence (line): The figures behind the finding.
-- advice (line): What to try.
-- command (line): The command that shows more.
-- verdict (headline): How many steady steps there are, how long each is, how busy the GPU is in them, and where
--   operators' shapes give it, how many TFLOP/s each device reaches over their whole time.
-- If empty: no device work with times: the inputs hold none, or the filters select none; tracekit record captures it
-- Options: profile
-- Needs: fit warnings
-- Note stepped: {steps|steady step|steady steps} of {step_ns}[uneven? on average][ in {run_count} runs][ on {device_count} devices][; the
--   {gpu} is busy for {busy_pct} of each]
-- Note mixed: {steps|steady step|steady steps} of {step_ns}[uneven? on average], but not in every run or on every
--   device, so times are totals over those steps and all the other work
-- Note unstepped: No [is_cut?whole steady step lies in this period][is_uncut?steps were found], so this is about [has_span?all {span_ns} of ]the {gpu}'s work[; it is busy for
--   {busy_pct} of that time]
-- Note filtered: This is about the selected work[; it keeps the {gpu} busy for {busy_pct} of {span_ns}]
-- Note rate: it computes [is_partial?at least ]{tflops} TFLOP/s[, which is {peak_pct} of its {main_precision} peak]
-- Note launcher: It runs for {operator}.

WITH worth_telling AS (
    SELECT
        *, span_ns IS NOT NULL AS has_span, modelled_flop / nullif(span_ns, 0) AS flop_per_ns, 100 * flop_per_ns / main_peak AS peak_pct,
        printf(if(flop_per_ns < 1e5, '%.3g', '%.0f'), flop_per_ns / 1e3) AS tflops, 100 * modelled_ns / nullif(span_ns * busy_pct / 100, 0) AS covered_pct,
        covered_pct < 80 AS is_partial, has_steady_steps AS is_cut, NOT is_cut AS is_uncut
    FROM internal.summary_findings CROSS JOIN internal.modelled_rate CROSS JOIN internal.has_steady_steps
    LEFT JOIN internal.kernel_operators USING (name)
    WHERE is_kept OR (time_ns > 0 AND coalesce(time_ns >= whole_ns / 100, true)) OR (finding = 'throttling' AND time_ns IS NULL)
)
SELECT
    internal.note_text(list_concat(
        CASE WHEN mixed THEN @mixed WHEN stepped THEN @stepped WHEN filtered THEN @filtered ELSE @unstepped END,
        CASE WHEN covered_pct >= 50 AND flop_per_ns >= 1 AND NOT filtered THEN @rate END
    )) AS verdict,
    finding, name, time_ns::BIGINT AS time_ns,
    CASE WHEN NOT is_outside AND time_ns IS NOT NULL THEN least(100 * time_ns / nullif(whole_ns, 0), 100) END AS share_pct,
    concat_ws(' ', evidence, internal.note_text(CASE WHEN operator IS NOT NULL THEN @launcher END)) AS evidence,
    advice, internal.suggested_command(if(mixed, replace(command, ' --steady', ''), command)) AS command
FROM worth_telling f
QUALIFY row_number() OVER (PARTITION BY is_outside ORDER BY is_kept IS true DESC, coalesce(weight_ns, f.time_ns) DESC NULLS LAST, finding, name) <= 7
-- Slow steps are a thing to fix if they come back, or lose more time than all the steady ones take.
ORDER BY
    is_outside AND NOT (finding = 'slow steps' AND (recurs OR weight_ns > whole_ns)), finding = 'start-up',
    coalesce(weight_ns, f.time_ns) DESC NULLS LAST, finding, name
