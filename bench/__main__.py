"""Measures Lockstep's speed and skill. docs/performance.md has the results.

usage: python3 bench SUITE [--help | ARGUMENT...]
"""

import ast
import importlib
import sys
from pathlib import Path

SUITES = {
    path.stem.replace("_", "-"): path
    for path in sorted(Path(__file__).with_name("suites").glob("[a-z]*.py"))
}


def usage() -> str:
    """The suites are read and not imported, since each needs libraries of its own."""
    lines = [__doc__]
    for name, path in SUITES.items():
        text = ast.get_docstring(ast.parse(path.read_text())) or ""
        lines.append(f"{name:<15}{text.splitlines()[0]}")
    return "\n".join(lines)


if __name__ == "__main__":
    suite = sys.argv.pop(1) if sys.argv[1:] else "--help"
    if suite not in SUITES:
        print(usage())
        sys.exit(0 if suite in ("-h", "--help") else 2)
    sys.argv[0] = f"python3 bench {suite}"
    importlib.import_module(f"suites.{SUITES[suite].stem}").main()
