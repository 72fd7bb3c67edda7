-- The peaks of each device that ran kernels, all from one `source`: the first that has any of --profile, the device's
-- own recording, another input that names its model, and a shipped profile that does. A probe cannot measure every
-- matrix rate, so a shipped profile also gives those that the chosen source lacks.

WITH used AS (
    SELECT t.device, d.name AS device_name
    FROM (FROM internal.working_tracks WHERE has_kernels) e
    LEFT JOIN internal.tracks t ON t.id = e.track
    LEFT JOIN internal.devices d USING (device)
    UNION
    SELECT device, device_name FROM internal.figures
), inputs_peaks AS (
    -- A busy machine lowers what a probe finds, so of several the fastest is taken.
    SELECT
        p.device AS id, i.input AS source, n.device, d.name AS device_name, p.name, p.value, p.basis,
        -coalesce(max(p.value) FILTER (p.name = 'fp32') OVER (PARTITION BY p.device), 0) AS slowness
    FROM stored.peaks p
    JOIN internal.inputs i USING (part)
    LEFT JOIN stored.devices d ON d.id = p.device
    LEFT JOIN internal.device_numbers n ON n.id = p.device
), only_model AS (
    -- A profile of one device applies whatever it is called, unless its name picks out some of the run's devices.
    SELECT count(DISTINCT device_name) <= 1 AND NOT bool_or(
        coalesce(lower(device_name) IN (SELECT lower(trim(device_name)) FROM used), false)) AS applies
    FROM internal.given_peaks
), offered AS (
    SELECT u.*, (1, 0, 0) AS choice, source, name, value, basis
    FROM used u, internal.given_peaks p, only_model
    WHERE applies OR lower(trim(p.device_name)) = lower(trim(u.device_name))
    UNION ALL
    SELECT u.*, (CASE WHEN p.device = u.device THEN 2 ELSE 3 END, slowness, id), source, name, value, basis
    FROM used u, inputs_peaks p
    WHERE coalesce(lower(trim(p.device_name)) = lower(trim(u.device_name)), p.device = u.device)
    UNION ALL
    SELECT u.*, (4, 0, 0), source, name, value, basis
    FROM used u JOIN internal.shipped_peaks p ON lower(p.device_name) = lower(trim(u.device_name))
)
SELECT device, device_name, name, value, basis, source
FROM offered
WHERE value > 0
QUALIFY (choice = min(choice) OVER (PARTITION BY device, device_name) OR (choice = (4, 0, 0) AND name LIKE '%matrix'))
    AND choice = min(choice) OVER (PARTITION BY device, device_name, name)
