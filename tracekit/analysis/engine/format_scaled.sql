-- A number for a sentence, in three digits and the largest of four units that fits. Each is a thousand of the one before.

CREATE MACRO internal.format_scaled(amount, one, thousand, million, billion) AS CASE
    WHEN amount >= 999.5e9 THEN printf('%.0f %s', amount / 1e9, billion)
    WHEN amount >= 999.5e6 THEN printf('%.3g %s', amount / 1e9, billion)
    WHEN amount >= 999.5e3 THEN printf('%.3g %s', amount / 1e6, million)
    WHEN amount >= 999.5 THEN printf('%.3g %s', amount / 1e3, thousand)
    ELSE printf('%.0f %s', amount::DOUBLE, one)
END
