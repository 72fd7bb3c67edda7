-- A size for a sentence.

CREATE MACRO internal.format_bytes(bytes) AS internal.format_scaled(bytes, 'B', 'kB', 'MB', 'GB')
