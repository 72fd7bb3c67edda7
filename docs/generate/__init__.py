from importlib import import_module
from pathlib import Path


def pages():
    folder = Path(__file__).parent
    for module in sorted(folder.glob("[a-z]*.py")):
        yield folder.parent / f"{module.stem}.md", import_module(f"{__name__}.{module.stem}").render()
