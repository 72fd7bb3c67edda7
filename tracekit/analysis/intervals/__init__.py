"""Union, overlap and clipping of time intervals: in SQL for tables, and in NumPy for intervals that are in order."""
