-- A duration for a sentence.

CREATE MACRO internal.format_duration(ns) AS internal.format_scaled(ns, 'ns', 'µs', 'ms', 's')
