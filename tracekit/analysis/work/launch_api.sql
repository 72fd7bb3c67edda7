-- One row: the `api` through which the kernels were launched, which is `cuda`, `hip`, `opencl` or `level_zero`. It is NULL
-- if the inputs do not say, or if they hold several.

WITH seen AS (
    SELECT CASE
        WHEN regexp_matches(name, '^_*cu') THEN 'cuda' WHEN regexp_matches(name, '^_*hip') THEN 'hip'
        WHEN regexp_matches(name, '^_*cl') THEN 'opencl' WHEN regexp_matches(name, '^_*ze') THEN 'level_zero'
    END AS api
    FROM internal.call_classes
    WHERE class = 'launch'
    UNION
    SELECT 'opencl' FROM internal.inputs WHERE format = 'clintercept'
)
SELECT if(count(api) = 1, min(api), NULL) AS api FROM seen
