-- A kernel's name without what tools spell differently: return type, namespaces, casts, parameters and spaces.

CREATE MACRO internal.plain_name(name) AS regexp_replace(
    regexp_replace(name, '^void |(\(anonymous namespace\)|<unnamed>|\w+)::|\((unsigned )?(int|long|bool)\)| ', '', 'g'),
    '\([^()]*\)$', ''
)
