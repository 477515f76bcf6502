"""From a configuration to its folder of results."""

import hashlib
from collections.abc import Iterator
from os.path import exists, expanduser
from pathlib import Path
from tempfile import TemporaryDirectory

from ..runtime.cache import code_digest
from .config import Config
from .gallery import PAGE, run_page
from .parameters import runnable
from .store import EXECUTED, MANIFEST, REPORT_PAGE, Results, check_free, publish


def run(config: Config, folder: Path, *, talk: bool = False) -> Results:
    """Execute the notebook, and only if it succeeds, put its results in `folder`."""
    from .kernel import execute, to_ipynb  # Slow to import, and not needed when all is up to date.

    check_free(folder, [MANIFEST, PAGE])
    with TemporaryDirectory(prefix="mibook-") as temporary:
        draft = Path(temporary)
        executed = execute(config, draft, folder, talk)
        if (draft / REPORT_PAGE).exists():
            (draft / EXECUTED).write_bytes(to_ipynb(executed))
        results = Results.read(draft) or Results(config.name)
        (draft / PAGE).write_bytes(run_page(results).encode())
        publish(draft, folder)
    return results


def fingerprint_inputs(config: Config) -> str:
    """Stands for all that decides a run: parameters, notebook, data, mibook and its libraries."""
    # Data can be huge, so size and time stand for its contents.
    data = [
        (str(path), path.stat().st_size, path.stat().st_mtime_ns)
        for path in _named_files(config.parameters, config.folder)
    ]
    cells = [cell["source"] for cell in runnable(config.notebook)["cells"]]
    return _digest(sorted(config.parameters.items()), code_digest(), data, cells)


def fingerprint_outputs(folder: Path) -> str:
    """Stands for the files that mibook wrote in `folder`, as they are now."""
    results = Results.read(folder)
    paths = [folder / name for name in (MANIFEST, *results.files)] if results else []
    return _digest([path.is_file() and path.read_bytes() for path in paths])


def _named_files(value: object, folder: Path) -> Iterator[Path]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _named_files(each, folder)
    elif isinstance(value, str) and value and exists(path := folder / expanduser(value)):
        yield from _files_in(path) if path.is_dir() else [path]


def _files_in(folder: Path) -> Iterator[Path]:
    """A folder's files, and those in partitions of a table, such as label=1."""
    for path in sorted(folder.iterdir()):
        if path.is_file():
            yield path
        elif path.is_dir() and "=" in path.name:
            yield from _files_in(path)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
