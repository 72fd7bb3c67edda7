-- The counters that each device has samples of. `device` is its id. Finding them reads all samples, so they are kept.

CREATE TABLE internal.sampled_counters AS
SELECT DISTINCT device, counter FROM stored.samples WHERE device IS NOT NULL

-- Without several devices:
CREATE TABLE internal.sampled_counters AS
SELECT (SELECT id FROM internal.device_numbers) AS device, counter
FROM (SELECT DISTINCT counter FROM stored.samples WHERE device IS NOT NULL)
