"""Masks passwords, tokens and keys in commands, text and JSON. docs/secrets.md lists what counts as one."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

MASK = "***"
_JUDGED_LENGTH = 300

# Where a name stands. People name secrets loosely on a command line, while in data `key` and `token` are plain words.
_Place = Literal["option", "assignment", "data"]

_ALWAYS = re.compile(r"(secrets?|passw(or)?ds?|passphrase|passcode|credentials?|authorization|(api|access)key)$")
_SOMETIMES = re.compile(r"\w*token|key|pass|pwd|pw|auth|pat|jwt|bearer|cookie|creds")
_SIGNATURES = {"sig", "signature", "code"}
# A last word that makes the name one of a fact about a secret, as in --password-file.
_ABOUT = re.compile(
    r"files?|path|dir|folder|size|len|length|bits|count|name|type|mode|method|format|env|var|stdin|fd|prompt|url|uri"
    r"|helper|provider|store|timeout|ttl|expiry|policy|required|enabled"
)
# A word before `key` or `token` that makes it a secret anywhere, and one that makes it none.
_SECRET_KIND = re.compile(
    r"api|access|secret|private|auth|oauth|licen[cs]e|encryption|signing|master|account|subscription|client|refresh"
    r"|session|bearer|hf|hub"
)
_PLAIN_KIND = re.compile(
    r"[be]os|pad|unk|sep|cls|mask|stop|start|end|eot|eod|max|min|num|n|per|next|first|last|new|special|image|video|audio"
    r"|placeholder|sort|cache|primary|foreign|partition|group|join|index|hash|public|text|label|input|output|data|dataset"
    r"|json|metric|prompt|column|dispatch|model|config|hot|forward|backward|fwd|bwd|single|multi|one|two|render"
)
_NO_SECRET = re.compile(r"(?i)|true|false|yes|no|on|off|none|null|auto|\$\{?\w+\}?|\$\(.*|\*+")
_SHAPES = (
    r"hf_[A-Za-z0-9]{30,}|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|npm_[A-Za-z0-9]{36}"
    r"|sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|xox[a-z]-[\w-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}"
    r"|ya29\.[\w-]{20,}|nvapi-[\w-]{30,}|pypi-AgE[\w-]{30,}|dckr_pat_[\w-]{20,}|wandb_v1_\w{30,}"
    r"|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"
)
# A quick search, in any letter case, for text that is worth masking. Arrow's RE2 runs it over whole columns.
# It must not tell one digit from another, since only one is searched of the texts that differ in nothing else.
_SHAPES_WITH_ANY_DIGITS = _SHAPES.replace("ya29", r"ya\d\d").replace("_v1_", r"_v\d_")
_STRONG = r"(?:secret|passw|passphrase|passcode|credential|authorization)[\w.-]*"
_KEYS = r"(?:api|access|private|auth|license|master|account|subscription)[_-]?key|(?-i:_KEY|_PASS)"
_WEAK = r"(?:token|key|pass|pwd|pw|auth|pat|jwt|bearer|cookie|creds|sig|signature|code)(?:[_.-]\w+)?"
HINT = "|".join(
    (
        rf"""(?:{_STRONG}|{_KEYS}|token|cookie|pwd|jwt|auth)[\\"']* *[=:]""",
        rf"{_WEAK}=[^=]",
        rf"""(?:^|[\s"'])-[\w.-]*(?:{_STRONG}|{_WEAK})\b""",
        rf"://[^\s@]*@|\b(?:{_SHAPES_WITH_ANY_DIGITS})|bearer |private key-|hooks\.slack",
        r"\b(?:mysql|mariadb|sshpass|redis-cli|login|curl)|--(?:proxy-)?user\b",
    )
)

# One word of a shell, or one value of a URL's query, with any quotes.
_VALUE = re.compile(r"""\\"[^"]*"|(?:"(?:\\.|[^"\\])*"|'[^']*'|["']?(?:\\ |[^\s"';&|])+)(?:"[^"\s]*"|'[^'\s]*'|\w)*""")
_NAMED = re.compile(
    r"""(?<![\w.-])(?P<dashes>-{0,2})(?P<name>[A-Za-z_][\w.-]{0,99})"""
    r"""(?P<link>=(?!=)| *= *(?=["'])|\\?["'] *: *(?=\\?["'])|: *|[ \t]+)"""
)
_HEADER = re.compile(r"(?i)(proxy-)?authorization|(set-)?cookie|[\w-]*-(token|key|secret)")
_HEADER_VALUE = re.compile(r"(?i)(?:(?:bearer|basic|token|digest|apikey) +)?(?P<secret>[^\"'\\\r\n]+)")
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"(?s)-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?P<secret>.*?)(?:-----END|$)",
        # Digits and a slash after the colon are a port.
        r"""://[^\s/:@"']*(?:@[^\s/:@"']+)?:(?!\d+[/?,])(?P<secret>(?:(?!://)[^\s"]){1,2000})@""",
        r"://(?P<secret>[\w-]{20,})@",
        r"hooks\.slack\.com/services/(?P<secret>[\w/]+)",
        r"(?i)\bbearer +(?P<secret>(?=[\w.~+/-]{0,99}\d)[\w.~+/=-]{8,})",
        rf"(?<![\w-])(?=[\w.-]{{0,99}}[\dA-Z])(?P<secret>{_SHAPES})",
    )
]
# Programs that take a secret under a name that does not say so. Each pattern ends where the secret begins.
_BY_PROGRAM = re.compile(
    r"""\b(?:mysql\w*|mariadb)\s[^;&|]{0,500}?(?<=\s)-p(?=\S)
    | \b(?:sshpass|(?:docker|podman|helm|az|oc)\s(?:registry\s)?login)\s[^;&|]{0,500}?(?<=\s)-p\s*
    | \bredis-cli\s[^;&|]{0,500}?(?<=\s)-a\s+
    | \bwandb\slogin\s+(?:--\S+\s+){0,3}(?!-)
    | (?:\bcurl\s[^;&|]{0,500}?(?<=\s)-[uU]\s*|--(?:proxy-)?user[=\s]+)["']?(?!\d+:\d)[^\s:$]{1,200}:""",
    re.VERBOSE,
)
_SCRIPT_OPTION = re.compile(r"-[a-z]*c|--(command|wrap)", re.IGNORECASE)
_OPTION = re.compile(r"--?([A-Za-z_][\w.-]*)")
_ASSIGNMENT = re.compile(r"(?s)((?:--?[\w-]+=|-[a-zA-Z](?=[A-Z]))??(-{0,2})\+{0,2}([A-Za-z_][\w.-]*)=(?!=))(.*)")


def mask_command(words: Sequence[str]) -> list[str]:
    masked = [_mask_word(before, word) for before, word in zip(["", *words], words, strict=False)]
    # A program's own way to take a password spans several words.
    line, start = " ".join(masked), 0
    starts = [match.end() for match in _BY_PROGRAM.finditer(line)]
    for place, word in enumerate(masked):
        inside = [at - start for at in starts if start <= at < start + len(word)]
        if inside and not word[inside[0] :].strip("'\"").startswith(MASK):
            masked[place] = word[: inside[0]] + MASK
        start += len(word) + 1
    return masked


def _mask_word(before: str, word: str) -> str:
    option = _OPTION.fullmatch(before)
    if option and not _is_option(word) and _is_secret(option[1], word, "option"):
        return MASK
    if not _SCRIPT_OPTION.fullmatch(before) and (assigned := _ASSIGNMENT.fullmatch(word)):
        # The shell has taken the quotes, so the value is all the rest.
        lead, dashes, name, value = assigned.groups()
        if _is_secret(name, value, "option" if dashes else "assignment"):
            return lead + MASK
    return mask_text(word)


def mask_text(text: str) -> str:
    """For a message, a shell script or any other text."""
    pieces, done = [], 0
    for start, end in sorted(_secret_spans(text)):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def mask_value(value: Any, name: str = "") -> Any:
    """For anything that JSON can hold. `name` is the key that it stands under."""
    if isinstance(value, dict):
        return {key: mask_value(item, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        if not all(isinstance(item, str) for item in value):
            return [mask_value(item, name) for item in value]
        return [MASK if _is_secret(name, item, "data") else item for item in mask_command(value)]
    if type(value) in (str, int) and name and _is_secret(name, str(value), "data"):
        return MASK
    return mask_text(value) if isinstance(value, str) else value


def mask_json(text: str) -> str:
    """The text of a JSON value, which stays JSON, and stays as it is if it holds no secret."""
    try:
        value = json.loads(text)
        masked = mask_value(value)
    except (ValueError, RecursionError):
        return mask_text(text)
    return text if masked == value else json.dumps(masked, separators=(",", ":"))


def _secret_spans(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _PATTERNS:
        yield from (match.span("secret") for match in pattern.finditer(text))
    for match in _BY_PROGRAM.finditer(text):
        if value := _VALUE.match(text, match.end()):
            yield _unquoted(value)
    reach = 0
    for match in _NAMED.finditer(text):
        # Judging by the start of a value keeps the time linear, where many names stand in one long word.
        if match.start() >= reach and _value_span(text, match, match.end() + _JUDGED_LENGTH):
            start, reach = _value_span(text, match, len(text)) or (match.end(), match.end() + _JUDGED_LENGTH)
            yield start, reach


def _value_span(text: str, named: re.Match[str], limit: int) -> tuple[int, int] | None:
    dashes, name, link = named.groups()
    if (link.isspace() and not dashes) or not _may_be_secret(name):
        return None
    if link[0] == ":" and _HEADER.fullmatch(name) and (header := _HEADER_VALUE.match(text, named.end(), limit)):
        return header.span("secret") if _is_secret(name, header["secret"], "assignment") else None
    if not (value := _VALUE.match(text, named.end(), limit)) or (link.isspace() and _is_option(value[0])):
        return None
    start, end = _unquoted(value)
    in_query = text[max(named.start() - 1, 0) : named.start()] in ("?", "&") and link == "="
    if name.lower().rpartition("-")[2] in _SIGNATURES:
        return (start, end) if in_query and end - start >= 8 else None
    if link[0] == ":" and (text.startswith(":", named.end()) or not _looks_random(text[start:end], 6)):
        return None  # C++, or a sentence such as "wrong password: try again"
    place: _Place = "option" if dashes or in_query else "data" if ":" in link else "assignment"
    return (start, end) if _is_secret(name, text[start:end], place) else None


def _unquoted(value: re.Match[str]) -> tuple[int, int]:
    quote = next((quote for quote in ('\\"', '"', "'") if value[0].startswith(quote)), "")
    closed = len(value[0]) >= 2 * len(quote) and value[0].endswith(quote)
    return (value.start() + len(quote), value.end() - len(quote)) if closed else value.span()


def _is_option(word: str) -> bool:
    return word.startswith("--") or (word.startswith("-") and not _looks_random(word, 8))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _may_be_secret(name: str) -> bool:
    return any(_ALWAYS.search(word) or _SOMETIMES.fullmatch(word) or word in _SIGNATURES for word in _words(name))


def _is_secret(name: str, value: str, place: _Place) -> bool:
    words = _words(name)
    if not words or words[0] == "no" or _ABOUT.fullmatch(words[-1]) or _NO_SECRET.fullmatch(value):
        return False
    if any(map(_ALWAYS.search, words)):
        return True
    found = [at for at, word in enumerate(words) if _SOMETIMES.fullmatch(word)]
    if not found or name == "PWD" or re.fullmatch(r"-?\d[\d.,]{0,4}", value):
        return False
    word, kind = words[found[-1]], words[found[-1] - 1] if found[-1] else ""
    if found[-1] < len(words) - 1:
        return _looks_random(value, 16)
    if _SECRET_KIND.fullmatch(kind):
        return True
    if _PLAIN_KIND.fullmatch(kind):
        return False
    if place == "data":
        is_variable = name.isupper() and bool(kind)
        return is_variable or (word not in ("key", "pass") and _looks_random(value, 8))
    # In lower case and alone, these are more often a program's own words.
    return place == "option" or name.isupper() or word not in ("key", "pass", "pat") or _looks_random(value, 16)


def _looks_random(value: str, length: int) -> bool:
    return len(value) >= length and all(re.search(kind, value) for kind in (r"\d", r"[A-Za-z]", r"^[^/\s]\S*$"))
