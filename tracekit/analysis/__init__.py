"""SQL views over recordings, a .sql file per report, and the counter fit."""
