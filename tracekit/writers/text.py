"""Names from a trace, made fit to show."""

import re
from collections import Counter, defaultdict
from collections.abc import Container

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NAMESPACES = re.compile(r"(?:\(anonymous namespace\)|\b[A-Za-z_]\w{0,63})::")
_LAMBDA = re.compile(r"'lambda\d*'$")
_MANGLED = re.compile(r"_Z([1-9][0-9]{0,3})([A-Za-z_]\w*)")


def printable(text: str) -> str:
    """Spell out what a terminal would obey."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def short_names(names: list[str | None]) -> list[str]:
    """Names that would look the same keep the namespaces in which they differ, or else stay whole."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[short_name(name or "(unnamed)")].append(name)
    short: dict[str | None, str] = {}
    for own in alike.values():
        namespaces = [set(_NAMESPACES.findall(name or "")) for name in own]
        telling = set.union(*namespaces) - set.intersection(*namespaces)
        short |= {name: short_name(name or "(unnamed)", telling) for name in own}
    uses = Counter(short.values())
    return [printable(name if name and uses[short[name]] > 1 else short[name]) for name in names]


def short_name(name: str, kept_namespaces: Container[str] = ()) -> str:
    """A C++ signature without its return type, namespaces and parameters. Other names stay as they are."""

    def plain(text: str) -> str:
        text = text.removeprefix("void ")
        return _NAMESPACES.sub(lambda match: match[0] if match[0] in kept_namespaces else "", text) or name

    # A mangled function outside any namespace starts with the length of its name.
    if (mangled := _MANGLED.fullmatch(name)) and len(mangled[2]) > int(mangled[1]):
        return mangled[2][: int(mangled[1])]
    if not name.endswith(")") and "(anonymous namespace)::" in name:
        return plain(name)
    if not name.endswith(")") or not ("::" in name or name.startswith("void ")):
        return name
    depth = 0
    for place in reversed(range(len(name))):
        depth += (name[place] == ")") - (name[place] == "(")
        if depth == 0:
            # A lambda's type, by which SYCL names a kernel, ends as a signature does.
            if _LAMBDA.search(name, 0, place):
                return name
            return plain(name[:place])
    return name
