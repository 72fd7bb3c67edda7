"""What a viewer shows of a selected event, as SQL over `internal.selected_events` that gives JSON text."""

# Perfetto takes a string that ends in an escaped backslash for one that has not ended.
_ENDS_IN_BACKSLASH = r"""'\\"'"""


def safe(json_text: str) -> str:
    """The same JSON, spelled so that Perfetto can read it."""
    spelled = rf"""replace({json_text}, '\\', '\u005c')"""
    return f"CASE WHEN contains({json_text}, {_ENDS_IN_BACKSLASH}) THEN {spelled} ELSE {json_text} END"


def string(column: str) -> str:
    return safe(f"to_json({column})::VARCHAR")


def members(**values: str) -> str:
    """`,"key":value` for each value that is not NULL."""
    return "concat(" + ", ".join(f"""',"{key}":' || ({value})""" for key, value in values.items()) + ")"


def _shape(column: str) -> str:
    return f"""'"' || {column}_x || ' x ' || {column}_y || ' x ' || {column}_z || '"'"""


# The source's own arguments: always an object, or NULL.
ARGUMENTS = """CASE
    WHEN args IS NULL OR args = '{}' THEN NULL
    WHEN prefix(args, '{"') AND suffix(args, '}') AND json_valid(args) THEN args
    WHEN NOT json_valid(args) THEN json_object('text', args)::VARCHAR
    WHEN json_type(args) = 'OBJECT' THEN nullif(json(args)::VARCHAR, '{}')
    ELSE json_object('value', args::JSON)::VARCHAR
END"""

# What tracekit knows of the event. Each is JSON text, or NULL where there is nothing to say.
_DETAILS = {
    "status": string("status"),
    "recorded_start_ns": "CASE WHEN status = 'impossible' THEN start_ns END",
    "grid": _shape("grid"),
    "block": _shape("block"),
    "registers": "registers",
    "local_memory_bytes": "local_memory_bytes",
    "private_memory_bytes": "private_memory_bytes",
    "bytes": "bytes",
    "direction": string("direction"),
    "queued_for_ns": "CASE WHEN duration_ns IS NOT NULL THEN try(start_ns - queued_ns) END",
}


def described(events: str) -> str:
    """Add `arguments` and `details` to a query for events. Each is a JSON object's text, or NULL."""
    details = f"'{{' || nullif({members(**_DETAILS)}, '')[2:] || '}}'"
    return f"SELECT *, {safe(ARGUMENTS)} AS arguments, {details} AS details FROM ({events})"
