"""Which source files a stage uses. dvc.yaml's dependencies and checkpoint keys come from here."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


def closure(roots: Iterable[Path]) -> list[Path]:
    """`roots` and every file of this project that they import, at any depth or indentation."""
    found: set[Path] = set()
    pending = [root.resolve() for root in roots]
    while pending:
        path = pending.pop()
        if path not in found and path.is_file():
            found.add(path)
            pending.append(path.with_name("__init__.py"))
            pending.extend(_imports(path, ast.parse(path.read_bytes())))
    return sorted(found)


def _imports(path: Path, node: ast.AST) -> Iterator[Path]:
    """The files that `node` may name; those that do not exist are names inside a module."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    base, names = PACKAGE.parent, []
    if isinstance(node, ast.Import):
        names = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
        base = path.parents[node.level - 1] if node.level else base
        names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
    for parts in (name.split(".") for name in names):
        if base != PACKAGE.parent or parts[0] == PACKAGE.name:
            for end in range(1, len(parts) + 1):
                yield base.joinpath(*parts[:end]).with_suffix(".py")
                yield base.joinpath(*parts[:end], "__init__.py")
    for child in ast.iter_child_nodes(node):
        yield from _imports(path, child)
