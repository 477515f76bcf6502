"""A folder of results. Its results.json says what it holds, and so which files are mibook's."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

FORMAT = 1
MANIFEST = "results.json"
FOLDER_VARIABLE = "MIBOOK_OUTPUT"
"""The environment variable that tells a running notebook where to save."""
DESTINATION_VARIABLE = "MIBOOK_DESTINATION"
"""The one that tells it where those files will be moved."""
REPORT_PAGE, REPORT_CONFIG, EXECUTED = "report.html", "report.yaml", "executed.ipynb"


@dataclass
class Results:
    """The contents of results.json."""

    title: str
    verdict: list[str] = field(default_factory=list)
    items: dict[str, dict[str, str]] = field(default_factory=dict)
    """Each figure's or table's "kind" and "caption", by name, in the notebook's order."""
    cover: str = ""
    """The figure that stands for the run in the gallery."""
    files: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> "Results | None":
        """The results in `folder`, or None if mibook wrote none there."""
        try:
            content = json.loads((folder / MANIFEST).read_bytes())
            version = content.pop("mibook_format")
            if version <= FORMAT:
                results = cls(**content)
                # A manifest can arrive with someone else's folder, and must not point out of it.
                return replace(results, files=[n for n in results.files if Path(n).name == n])
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return None
        raise ValueError(f"{folder} holds results of a later release of mibook.")

    def write(self, folder: Path) -> None:
        content = json.dumps({"mibook_format": FORMAT, **asdict(self)}, indent=1)
        (folder / MANIFEST).write_bytes(content.encode() + b"\n")


def check_free(folder: Path, names: list[str]) -> None:
    """Refuse if writing these files would replace one that mibook did not write."""
    _check_folder(folder)
    old = Results.read(folder)
    for name in names:
        if os.path.lexists(folder / name) and not (old and name in (MANIFEST, *old.files)):
            raise _in_the_way(folder / name)


def _check_folder(folder: Path) -> None:
    nearest = next(filter(os.path.lexists, (folder, *folder.absolute().parents)))
    if not nearest.is_dir():
        raise _in_the_way(nearest, "is not a folder")
    if not os.access(nearest, os.W_OK):
        raise ValueError(f"{nearest} cannot be written to. Give another --out.")


def _in_the_way(path: Path, how: str = "was not written by mibook") -> ValueError:
    return ValueError(f"{path} {how}, and is in the way. Move it, or give another --out.")


def publish(draft: Path, folder: Path) -> None:
    """Replace the results in `folder` with the files in `draft`. Other files there stay."""
    names = sorted(path.name for path in draft.iterdir() if path.name != MANIFEST)
    check_free(folder, [MANIFEST, *names])
    new = replace(Results.read(draft) or Results(folder.name), files=names)
    old = Results.read(folder) or Results(new.title)

    def swap() -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # Copy first, so that a full disk stops us before anything is replaced.
        with TemporaryDirectory(dir=folder, prefix=".mibook-") as temporary:
            near = Path(temporary)
            for name in names:
                shutil.copyfile(draft / name, near / name)
            # Claim both sets of files, so that a run after a crash here may replace them.
            replace(old, files=sorted({*old.files, *names})).write(near)
            os.replace(near / MANIFEST, folder / MANIFEST)
            new.write(near)
            for name in set(old.files) - set(names):
                (folder / name).unlink(missing_ok=True)
            for name in (*names, MANIFEST):
                os.replace(near / name, folder / name)

    _uninterrupted(swap)


def _uninterrupted(swap: Callable[[], None]) -> None:
    # Ctrl-C reaches only the main thread, which then waits for the swap to end.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(swap).result()


def check_files(out: Path, names: Iterable[str]) -> dict[str, list[str]]:
    """Refuse unless these files beside `out` are absent, or just as `write_files` left them.

    Returns the checksums, by name, of what was last written for `out`.
    """
    _check_folder(out.parent)
    receipt, written = _receipt(out), {}
    if os.path.lexists(receipt):
        try:
            written = dict(json.loads(receipt.read_bytes())["sha256"])
        except (ValueError, KeyError, TypeError):
            raise _in_the_way(receipt) from None
    for path in filter(os.path.lexists, map(out.with_name, names)):
        if path.name not in written or not path.is_file():
            raise _in_the_way(path)
        if _checksum(path.read_bytes()) not in written[path.name]:
            raise _in_the_way(path, "has changed since mibook wrote it")
    return written


def write_files(out: Path, files: dict[str, bytes]) -> None:
    """Write `out` and its companions, and a hidden receipt by which a later run knows them."""
    stale = [name for name in check_files(out, files) if name not in files]
    old = check_files(out, stale)
    # Both versions are claimed, so that a run after a crash here may replace either.
    sums = old | {name: [*old.get(name, [])[-1:], _checksum(c)] for name, c in files.items()}
    receipt = {_receipt(out).name: json.dumps({"mibook_format": FORMAT, "sha256": sums}).encode()}

    def swap() -> None:
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=".mibook-") as near:
            for name, content in (receipt | files).items():
                Path(near, name).write_bytes(content)
            for name in receipt | files:
                os.replace(Path(near, name), out.with_name(name))
        for name in stale:
            out.with_name(name).unlink(missing_ok=True)

    _uninterrupted(swap)


def _receipt(out: Path) -> Path:
    return out.with_name(f".{out.name}.mibook")


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def remove(folder: Path) -> None:
    """Delete the files that mibook wrote in `folder`, and the folder if it holds no others."""
    if results := Results.read(folder):
        for name in (*results.files, MANIFEST):
            (folder / name).unlink(missing_ok=True)
        if not any(folder.iterdir()):
            folder.rmdir()
