"""Two runs compared: `side` reads one, `noise` holds the statistics, and `compare` makes the rows."""
