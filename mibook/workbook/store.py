"""A folder of results. Its results.json says what it holds, and so which files are mibook's."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

FORMAT = 1
MANIFEST = "results.json"
FOLDER_VARIABLE = "MIBOOK_OUTPUT"
"""The environment variable that tells a running notebook where to save."""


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
    old = Results.read(folder)
    for name in names:
        if os.path.lexists(folder / name) and not (old and name in (MANIFEST, *old.files)):
            raise ValueError(
                f"{folder / name} was not written by mibook, and is in the way. "
                "Move it, or choose another folder with --out."
            )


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

    # Ctrl-C reaches only the main thread, which then waits for the swap to end.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(swap).result()


def remove(folder: Path) -> None:
    """Delete the files that mibook wrote in `folder`, and the folder if it holds no others."""
    if results := Results.read(folder):
        for name in (*results.files, MANIFEST):
            (folder / name).unlink(missing_ok=True)
        if not any(folder.iterdir()):
            folder.rmdir()
