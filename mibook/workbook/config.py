"""A configuration: one YAML file that names a notebook and sets its parameters."""

import platform
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .notation import dump_yaml, load_yaml
from .parameters import NOTEBOOKS, read_defaults

FORMAT = 1
KEYS = ("format", "notebook", "parameters", "cache", "cluster", "versions", "chosen")
LIBRARIES = ("mibook", "numpy", "scipy", "pandas", "scikit-learn", "numba", "POT")
_version = cache(version)  # Each call parses a package's metadata.


@dataclass(frozen=True)
class Config:
    """One run of one notebook."""

    name: str
    notebook: Path
    parameters: dict[str, Any]
    """Every parameter, with the notebook's defaults filled in."""
    folder: Path
    """Where the notebook runs, and so where relative paths start."""
    versions: dict[str, Any] = field(default_factory=dict)
    """The libraries with which a report was made."""
    chosen: dict[str, Any] = field(default_factory=dict)
    """The method that a report chose, for `mibook predict`."""
    cache: str | None = None
    cluster: str | None = None
    """As for `mibook.computing`."""


def read_config(path: str | Path) -> Config:
    """Read a configuration, and check it against its notebook's parameters."""
    path = Path(path)
    try:
        content = load_yaml(text := path.read_bytes())
        if not isinstance(content, dict):
            raise ValueError(f"Expected the keys {', '.join(KEYS)}.")
        if isinstance(content.get("format"), int) and content["format"] > FORMAT:
            raise ValueError(f"Format {content['format']} needs a later release of mibook.")
        _check_keys("key", content, KEYS)
        if content.get("format") != FORMAT:
            raise ValueError(f"Expected the line 'format: {FORMAT}'.")
        folder = path.resolve().parent
        # What `mibook report` recorded is repeated by the notebook that it ran, and by no copy.
        is_report = content.get("notebook") == "report" and content.get("versions")
        notebook = find_notebook(content.get("notebook"), NOTEBOOKS if is_report else folder)
        content = load_yaml(text, texts=_texts(read_defaults(notebook)))
        resources = {key: content.get(key) for key in ("cache", "cluster")}
        for key, value in resources.items():
            if not isinstance(value, str | None):
                raise ValueError(f"{key} must be text, such as a folder or address, not {value!r}.")
        parameters = resolve(notebook, content.get("parameters"))
        versions, chosen = (_mapping(key, content.get(key)) for key in ("versions", "chosen"))
        return Config(path.stem, notebook, parameters, folder, versions, chosen, **resources)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def versions() -> dict[str, str]:
    """The installed versions of Python and of the libraries that a result depends on."""
    return {"python": platform.python_version()} | {name: _version(name) for name in LIBRARIES}


def to_yaml(notebook: str, parameters: dict[str, Any], **records: dict[str, Any]) -> bytes:
    """The file that `read_config` reads. `records` are `versions` and `chosen`."""
    return dump_yaml({"format": FORMAT, "notebook": notebook, **records, "parameters": parameters})


def find_notebook(name: object, folder: Path) -> Path:
    """The notebook of that name in `folder`, else in its parent, else among mibook's own."""
    if not isinstance(name, str):
        raise ValueError("Expected a line such as 'notebook: distances'.")
    places = (folder, folder.parent, NOTEBOOKS)
    for place in places:
        if (path := place / f"{name.removesuffix('.ipynb')}.ipynb").is_file():
            return path
    known = sorted({path.stem for place in places for path in place.glob("*.ipynb")})
    raise ValueError(f"Unknown notebook {name!r}. Accepted: {', '.join(known)}.")


def _texts(defaults: dict[str, Any]) -> list[str]:
    """The parameters whose default is text, or a list of nothing else."""
    lists = {name: each if isinstance(each, list) else [each] for name, each in defaults.items()}
    return [name for name, values in lists.items() if all(isinstance(v, str) for v in values)]


def resolve(notebook: Path, given: object) -> dict[str, Any]:
    """The notebook's parameters, with `given` values in place of its defaults."""
    given = dict(_mapping("parameters", given))
    defaults = read_defaults(notebook)
    _check_keys("parameter", given, defaults)
    for name, value in given.items():
        # A text where a list belongs would be read letter by letter, and "no" in quotes as true.
        kind = type(defaults[name])
        if kind in (int, float) and isinstance(value, str) and value.isdecimal():
            given[name] = int(value)  # Such as a seed of 007.
        if kind in (list, dict, bool) and value is not None and not isinstance(value, kind):
            raise ValueError(
                f"{name} must be a {kind.__name__}, such as {defaults[name]!r}, not {value!r}."
            )
    return defaults | given


def _mapping(key: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise ValueError(f"{key!r} must hold indented 'name: value' lines.")
    return value or {}


def _check_keys(what: str, keys: Iterable[object], accepted: Collection[str]) -> None:
    for key in keys:
        if key not in accepted:
            close = get_close_matches(str(key), list(accepted), n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise ValueError(f"Unknown {what} {key!r}.{hint} Accepted: {', '.join(accepted)}.")
