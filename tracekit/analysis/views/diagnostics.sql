-- Every repair, drop, overflow and missing permission, and what the counter fit found.
--
-- input: The input that it concerns, if only one.
-- severity: `info`, `warning` or `error`.
-- code: A stable name for scripts.
-- count: How often it happened.
-- message: The cause, and the remedy where there is one.

-- Naming the fit makes it run, and so add its findings.
FROM internal.diagnostics WHERE NOT EXISTS (FROM internal.fit WHERE false)
