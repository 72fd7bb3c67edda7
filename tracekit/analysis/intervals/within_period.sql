-- The nearest time that lies between --start and --end. Applied to both ends of an interval, it clips the interval.

CREATE MACRO internal.within_period(ns) AS least(greatest(ns, internal.period_start()), internal.period_end())

-- Without period:
CREATE MACRO internal.within_period(ns) AS ns
