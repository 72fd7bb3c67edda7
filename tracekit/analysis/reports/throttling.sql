-- When was each GPU held back, why, at what frequency and power, and which kernels ran then?
--
-- device: The device.
-- reason: `power`, `thermal`, `supply`, `voltage`, `setting` or `other`. Periods with different reasons may overlap.
-- start_ns: The period's start, to within one reading of the sensors.
-- duration_ns: Its length.
-- frequency_mhz: The mean clock in it.
-- highest_frequency_mhz (wide): The highest clock that the device showed at any time.
-- power_w: The mean power in it.
-- temperature_c (wide): The highest temperature in it.
-- kernel_ns: Time in it in which any kernel ran. NULL if the inputs have no work on this device.
-- kernels (wide): How many different kernels ran in it.
-- name: The one that ran for longest.
-- If empty: no GPU was held back, or no throttle reasons were read: they are the throttle_ counters in tracekit report
--   info, and come from tracekit record, tracekit monitor -o, or a log of nvidia-smi with clocks_event_reasons.active

WITH readings AS NOT MATERIALIZED (
    SELECT
        device, counter, value,
        greatest(start_ns, internal.period_start()) AS start_ns, least(end_ns, internal.period_end()) AS end_ns
    FROM internal.samples
    WHERE device IN (SELECT device FROM internal.selected_devices UNION SELECT device FROM internal.selected_tracks)
), held AS (
    SELECT {'device': device, 'reason': regexp_extract(counter, '^throttle_(.+)_pct$', 1)} AS key, start_ns, end_ns
    FROM readings
    WHERE counter LIKE 'throttle^_%^_pct' ESCAPE '^' AND value > 0
), numbered AS MATERIALIZED (
    SELECT
        key.device AS device, key.reason AS reason, start_ns, end_ns,
        dense_rank() OVER (ORDER BY key) AS series, row_number() OVER (ORDER BY key, start_ns) AS period
    FROM internal.merged(held)
), spells AS (
    SELECT series AS key, period, start_ns, end_ns FROM numbered
), series AS (
    SELECT DISTINCT device, series AS key FROM numbered
), sensors AS (
    SELECT key, counter, value, start_ns, end_ns
    FROM readings JOIN series USING (device)
    WHERE counter IN ('frequency_mhz', 'power_w', 'temperature_c') AND end_ns > start_ns
), sensed AS (
    SELECT
        period,
        weighted_avg(CASE WHEN counter = 'frequency_mhz' THEN value END, end_ns - start_ns) AS frequency_mhz,
        weighted_avg(CASE WHEN counter = 'power_w' THEN value END, end_ns - start_ns) AS power_w,
        max(value) FILTER (counter = 'temperature_c') AS temperature_c
    FROM internal.pieces_within(sensors, spells)
    GROUP BY period
), highest AS (
    SELECT device, max(value) AS highest_frequency_mhz FROM internal.samples WHERE counter = 'frequency_mhz' GROUP BY device
), launched AS NOT MATERIALIZED (
    -- A hash stands for the name, since these rows are sorted and names are long.
    SELECT key, hash(name) AS name_key, start_ns, end_ns FROM internal.work JOIN series USING (device) WHERE kind = 'kernel'
), slowed AS MATERIALIZED (
    SELECT period AS key, name_key, start_ns, end_ns FROM internal.pieces_within(launched, spells)
), busy AS (
    SELECT key AS period, sum(end_ns - start_ns)::BIGINT AS kernel_ns FROM internal.merged(slowed) GROUP BY key
), named AS (
    SELECT period, count(*) AS kernels, first(name ORDER BY ns DESC, name) AS name
    FROM (SELECT key AS period, name_key, sum(end_ns - start_ns) AS ns FROM slowed GROUP BY ALL)
    JOIN (SELECT DISTINCT hash(name) AS name_key, name FROM stored.events WHERE kind = 'kernel') USING (name_key)
    GROUP BY period
)
SELECT
    device, reason, start_ns, end_ns - start_ns AS duration_ns,
    frequency_mhz, highest_frequency_mhz, power_w, temperature_c,
    CASE WHEN device IN (SELECT device FROM internal.tracks) THEN coalesce(busy.kernel_ns, 0) END AS kernel_ns,
    CASE WHEN device IN (SELECT device FROM internal.tracks) THEN coalesce(named.kernels, 0) END AS kernels,
    name
FROM numbered
LEFT JOIN sensed USING (period)
LEFT JOIN highest USING (device)
LEFT JOIN busy USING (period)
LEFT JOIN named USING (period)
ORDER BY device, start_ns, reason
