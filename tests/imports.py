"""Which of our source files a module can reach, found by reading its imports."""

import ast
from importlib import resources
from importlib.util import resolve_name

PACKAGES = ("transbound_tables", "transbound_generator")


def source(path):
    package, inside = path.split("/", 1)
    return resources.files(package) / inside


def _file_of(module):
    stem = module.replace(".", "/")
    candidates = [f"{stem}/__init__.py", *([f"{stem}.py"] if "/" in stem else [])]
    return next((path for path in candidates if source(path).is_file()), None)


def imports_of(path):
    """(file, name there, name here) for each import of ours, those inside functions too."""
    for node in ast.walk(ast.parse(source(path).read_text("utf-8"))):
        if isinstance(node, ast.Import):
            ours = [alias.name for alias in node.names if alias.name.startswith(PACKAGES)]
            yield from ((_file_of(module), None, None) for module in ours)
        elif isinstance(node, ast.ImportFrom):
            package = path.rpartition("/")[0].replace("/", ".")
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names if module.startswith(PACKAGES) else ():
                file = _file_of(f"{module}.{alias.name}") or _file_of(module)
                yield file, alias.name, alias.asname or alias.name


def reached_from(*roots, stop_at=()):
    reached, pending = set(), list(roots)
    while pending:
        path = pending.pop()
        if path not in reached and path not in stop_at:
            pending += [file for file, _, _ in imports_of(path)]
        reached.add(path)
    return reached
