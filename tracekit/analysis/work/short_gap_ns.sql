-- A gap shorter than this is a launch gap, unless the host may be waiting for a read.

CREATE MACRO internal.short_gap_ns() AS 30_000
