"""Lists the unguarded import statements of the file or folder that is named. The code is parsed, and never run.

Each answer is `import=MODULE` or `import=MODULE:NAME`; `local=` in its place where the project has that module itself,
and `either=` where it has a folder of that name without an __init__.py, over which an installed package wins.
`guarded=MODULE` is a top-level module that some `try`, `if` or function imports.
"""

import sys

if sys.path and sys.path[0] == "":
    del sys.path[0]

import ast
import os
import warnings
from pathlib import Path
from typing import Dict, Iterable, Iterator, List, Optional, Tuple

MOST_FILES = 50_000
LARGEST_FILE = 16 << 20
LEFT_OUT = {"test", "tests", "testing", "example", "examples", "doc", "docs", "build", "node_modules", "site-packages"}


def files_below(folder: Path) -> Iterator[Path]:
    for top, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if name.lower() not in LEFT_OUT
            and not name.startswith(".")
            and not any(Path(top, name, mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
        )
        for name in sorted(names):
            is_test = name.startswith("test_") or name.endswith("_test.py") or name == "conftest.py"
            if name.endswith(".py") and not is_test and name != "setup.py" and Path(top, name).is_file():
                yield Path(top, name)


def guarded_imports(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module or ""
        for block in ("body", "orelse", "handlers"):
            yield from guarded_imports(getattr(node, block, ()))


def statements_of(file: Path, answers: Dict[str, None]) -> List[Tuple[int, str, str]]:
    """Each is the number of leading dots, the module, and the name that is taken from it."""
    if file.stat().st_size > LARGEST_FILE:
        raise ValueError("it is larger than 16 MB")
    found = []
    for node in ast.parse(file.read_bytes(), str(file)).body:
        if isinstance(node, ast.Import):
            found += [(0, alias.name, "") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            found += [(node.level, node.module or "", alias.name.strip("*")) for alias in node.names]
        else:
            answers.update({f"guarded={module.partition('.')[0]}": None for module in guarded_imports([node])})
    return found


def module_file(base: Path) -> Optional[Path]:
    return next((path for path in (base / "__init__.py", Path(f"{base}.py")) if path.is_file()), None)


def main() -> None:
    named = Path(sys.argv[1])
    root = named if named.is_dir() else named.parent
    files = list(files_below(named)) if named.is_dir() else [named]
    answers: Dict[str, None] = {f"folder={root}": None}
    seen = set(files)
    for file in files:
        if len(files) > MOST_FILES:
            sys.exit(f"it has more than {MOST_FILES} Python files")
        try:
            statements = statements_of(file, answers)
        except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as failure:
            if file == named:
                sys.exit(str(failure))
            answers[f"skipped={file}: {failure}"] = None
            continue
        # A file outside any package may be run as a script, and then finds the modules beside it.
        is_in_package = (file.parent / "__init__.py").exists()
        homes = [root, root / "src"] if is_in_package and file != named else [file.parent, root, root / "src"]
        for dots, module, name in statements:
            parts = [part for part in [*module.split("."), name] if part]
            if dots:
                home: Optional[Path] = file.parents[min(dots, len(file.parents)) - 1]
            else:
                home = next((each for each in homes if module_file(each / parts[0])), None)
                kind = "local" if home else "import"
                home = home or next((each for each in homes if (each / parts[0]).is_dir()), None)
                if home and kind == "import":
                    kind = "either"
                if parts[0] not in sys.builtin_module_names:
                    answers[f"{kind}={module}{':' * bool(name)}{name}"] = None
            for depth in range(len(parts)) if home else []:
                imported = module_file(Path(home or "", *parts[: depth + 1]))
                if imported and imported not in seen:
                    seen.add(imported)
                    files.append(imported)
    with open(1, "wb") as out:
        out.write(os.fsencode("\0fa-doctor\0" + "\0".join(answers)))


warnings.simplefilter("ignore")
main()
