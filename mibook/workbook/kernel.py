"""Execute a notebook with papermill, in a kernel of this very Python."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from ..runtime.resources import CACHE_VARIABLE, CLUSTER_VARIABLE
from .config import Config
from .parameters import runnable
from .refusals import REFUSAL
from .store import DESTINATION_VARIABLE, FOLDER_VARIABLE

LONGEST_FOLDER = 70
"""A socket's whole path holds about 100 bytes."""
FEWER_COLLECTIONS = "--IPKernelApp.exec_lines=__import__('gc').set_threshold(20_000)"
"""Importing and drawing make so many objects that Python's collector would take a second."""


def execute(config: Config, draft: Path, folder: Path, talk: bool) -> nbformat.NotebookNode:
    """Run the notebook, which saves in `draft` what is meant for `folder`. Return it with outputs.

    With `talk`, what the notebook prints is shown as it runs, and a refusal advises flags.
    """
    is_long = len(os.fsencode(gettempdir())) > LONGEST_FOLDER
    short = "/tmp" if is_long and os.access("/tmp", os.W_OK) else None
    with TemporaryDirectory(prefix="mibook-", dir=short) as private:
        variables = {
            FOLDER_VARIABLE: str(draft.resolve()),
            DESTINATION_VARIABLE: str(folder.resolve()),
            "IPYTHONDIR": private,  # No user's start-up files, and no history to share.
            "PYTHONHASHSEED": "0",
            # glibc would give each thread a heap of its own, and keep what each has freed.
            "MALLOC_ARENA_MAX": os.environ.get("MALLOC_ARENA_MAX", "2"),
        }
        resources = {CACHE_VARIABLE: config.cache, CLUSTER_VARIABLE: config.cluster}
        variables |= {name: value for name, value in resources.items() if value}

        class Manager(AsyncKernelManager):
            def __init__(self, **options: Any) -> None:
                # With no folders to search, "python3" cannot mean another environment's kernel.
                super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
                # Parallel kernels would race for TCP ports.
                if os.name == "posix" and (short or not is_long):
                    self.transport, self.ip = "ipc", f"{private}/k"

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                await super().start_kernel(**options, env=os.environ | variables, cwd=config.folder)

        watched = sys.stderr.isatty()
        try:
            return papermill.execute_notebook(
                nbformat.from_dict(runnable(config.notebook)),
                None,
                parameters=config.parameters,
                kernel_name="python3",
                language="python",
                kernel_manager_class=Manager,
                extra_arguments=["--ext=mibook.workbook.refusals", FEWER_COLLECTIONS],
                shutdown_kernel="immediate",
                start_timeout=300,
                stdout_file=sys.stderr if talk else None,
                progress_bar=watched and not talk and {"desc": config.name, "leave": False},
                stderr_file=sys.stderr if watched else None,
            )
        except papermill.PapermillExecutionError as error:
            if talk and (refusal := Path(private, REFUSAL)).exists():  # It names its own place.
                raise ValueError(refusal.read_text("utf-8")) from None
            raise ValueError(
                f"{config.name}: {error.evalue} "
                f"({error.ename} in {config.notebook.name}, In [{error.exec_count}])"
            ) from None
        except DeadKernelError:
            raise ValueError(f"{config.name}: the kernel died, perhaps out of memory.") from None


def to_ipynb(notebook: nbformat.NotebookNode) -> bytes:
    """An executed notebook without its times and progress, so that two runs give the same bytes."""
    notebook.metadata.pop("papermill", None)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = {"tags": cell.metadata.get("tags", [])}
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if output.output_type != "stream"]
    return nbformat.writes(notebook).encode() + b"\n"
