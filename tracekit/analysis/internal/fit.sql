-- The fit's result for each term and counter; see `Estimate`. Naming this table fits the main counters.

CREATE TABLE internal.fit (
    device INTEGER, term INTEGER, counter VARCHAR,
    value DOUBLE, measured DOUBLE, error DOUBLE, name_error DOUBLE, span DOUBLE
)
