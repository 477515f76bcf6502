"""The `mibook` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import signal
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    options = vars(_parser().parse_args(arguments))
    # Being terminated then stops the kernel and clears up, as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options.pop("command")(**options)
    except (ValueError, OSError) as error:
        print(f"mibook: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("mibook: interrupted.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mibook", description="A reproducible workbook for data that come in bags."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(command: Callable[..., None]) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            command.__name__, help=command.__doc__, description=command.__doc__
        )
        sub.set_defaults(command=command)
        return sub

    subs = {command: add(command) for command in (run, gallery, verify)}
    for sub in subs.values():
        sub.add_argument("configs", nargs="+", type=Path, metavar="CONFIG", help="a YAML file")
        sub.add_argument(
            "--out",
            type=Path,
            default=Path("figures"),
            metavar="DIR",
            help="the results of NAME.yaml are in DIR/NAME (default: figures)",
        )
    for command, purpose in (
        (run, "record finished runs here, and skip those in which nothing has changed"),
        (gallery, "delete the results of runs recorded here that are not among the CONFIGs"),
    ):
        subs[command].add_argument("--stamps", type=Path, metavar="DIR", help=purpose)
    subs[verify].add_argument(
        "--rebuilt", type=Path, required=True, metavar="DIR", help="the --out of a second run"
    )
    return parser


def run(configs: list[Path], out: Path, stamps: Path | None) -> None:
    """Run each configuration's notebook and save its figures and tables."""
    from . import runner
    from .config import read_config

    runs = [read_config(path) for path in configs]  # A mistake in any shows before the first runs.
    names = [config.name for config in runs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"Two configurations would both write to {out / repeated[0]}. Rename one.")
    for config in runs:
        folder, stamp = out / config.name, stamps and stamps / f"{config.name}.stamp"
        inputs = runner.fingerprint_inputs(config) if stamp else ""
        recorded = stamp.read_text() if stamp and stamp.is_file() else None
        if recorded and recorded == inputs + runner.fingerprint_outputs(folder):
            print(f"{config.name}: up to date", flush=True)
            continue
        print(f"{config.name}: running {config.notebook.name}", flush=True)
        start = time.monotonic()
        results = runner.run(config, folder)
        if stamp:
            stamp.parent.mkdir(parents=True, exist_ok=True)
            stamp.write_text(inputs + runner.fingerprint_outputs(folder))
        done = f"{config.name}: wrote {folder} in {time.monotonic() - start:.0f} s"
        print("\n  ".join([done, *results.verdict]), flush=True)


def gallery(configs: list[Path], out: Path, stamps: Path | None) -> None:
    """Write one page with the verdicts of these configurations."""
    from .gallery import write_gallery
    from .store import remove

    names = {path.stem for path in configs}
    print(f"The gallery is {write_gallery(out, names)}")
    for stamp in sorted(stamps.glob("*.stamp")) if stamps else ():
        if stamp.stem not in names:
            remove(out / stamp.stem)
            stamp.unlink()
            print(f"{stamp.stem}: no longer configured, so its results were removed")


def verify(configs: list[Path], out: Path, rebuilt: Path) -> None:
    """Check that a second run gave the same tables."""
    from .verify import differences

    found = [line for path in configs for line in differences(out / path.stem, rebuilt / path.stem)]
    if found:
        raise ValueError("\n  ".join(["The rebuilt tables differ.", *found]))
    print(f"All tables in {out} match the rebuilt ones.")
