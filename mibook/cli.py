"""The `mibook` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import re
import shutil
import signal
import sys
import textwrap
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .data.options import OPTIONS, LoadOption
from .findings import PYTHON, explain
from .text import escape_terminal
from .workbook.voices import flag, with_flags

if TYPE_CHECKING:
    from .workbook.config import Config

READING = {name: option for name, option in OPTIONS.items() if name != "random_state"}
"""The options of `load` that have a flag. `--seed` is the report's."""
REPORTING: dict[str, dict[str, Any]] = {
    "methods": {"nargs": "+", "metavar": "NAME", "help": "only these, such as smd set_kernel"},
    "scoring": {"help": "what to go by, such as balanced_accuracy, auc or r2"},
    "n_folds": {"type": int, "metavar": "N", "help": "default: 10, where the data allows"},
    "n_repeats": {"type": int, "metavar": "N", "help": "default: 20 folds in all, if time allows"},
    "minutes": {"type": float, "metavar": "M", "help": "the time to aim for at most (default: 10)"},
    "test": {"metavar": "OTHER", "help": "a second cohort, on which the chosen method is scored"},
    "test_labels": {"metavar": "FILE", "help": "the table of that cohort's labels, if it has one"},
    "hold_out": {"metavar": "COVARIATE", "help": "test on each level in turn, such as each site"},
    "sensitivity": {"type": float, "metavar": "X", "help": "find the threshold for, say, 0.95"},
    "random_state": {"type": int, "metavar": "N", "help": "for the folds (default: 0)"},
}
"""The parameters of the report's notebook that have a flag."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    options = vars(_parser().parse_args(arguments))
    # To check notebooks, nbformat imports jsonschema, which spends over a second compiling this
    # optional grammar of web addresses if it can. Notebooks hold none.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # Being terminated then stops the kernel and clears up, as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options.pop("command")(**options)
    except (ValueError, OSError, MemoryError) as error:
        text = explain(error, with_flags() if "data" in options else PYTHON) or "out of memory."
        if isinstance(error, OSError) and error.filename and not error.filename2:
            text = f"{error.filename}: {error.strerror}."
        print(escape_terminal(f"mibook: {text}"), file=sys.stderr)
        return 1
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        hint = "PYTHONDEVMODE=1 shows where."
        print(escape_terminal(f"mibook: {type(error).__name__}: {error}\n{hint}"), file=sys.stderr)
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

    def add_reader(command: Callable[..., None], name: str = "DATA") -> argparse.ArgumentParser:
        sub = add(command)
        if command is predict:
            sub.add_argument(
                "model", type=Path, metavar="MODEL", help="a model file, report folder or YAML file"
            )
        sub.add_argument("data", metavar=name, help="a file, a folder or a named data set")
        group = sub.add_argument_group(
            "reading", "Give a column by name, by position from 0, or as None for none."
        )
        for key, option in READING.items():
            group.add_argument(
                flag(key), **_takes(option), default=argparse.SUPPRESS, help=option.help
            )
        sub.usage = f"%(prog)s {'MODEL NEW --out FILE' if command is predict else name} [options]"
        return sub

    add_reader(info)
    option = add_reader(report).add_argument
    option("--out", type=Path, metavar="DIR", help="the folder to write (default: NAME-report)")
    for name, settings in REPORTING.items():
        option(flag(name), dest=name, default=argparse.SUPPRESS, **settings)
    option = add_reader(predict, "NEW").add_argument
    option("--out", type=Path, required=True, metavar="FILE", help="a .csv or .parquet file")
    add(init).add_argument("folder", type=Path, metavar="DIR")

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


def _takes(option: LoadOption) -> dict[str, Any]:
    """How argparse reads an option of `load`."""
    if option.takes == "flag":
        return {"action": "store_true"}
    kinds: dict[str, dict[str, Any]] = {
        "column": {"metavar": "COLUMN"},
        "columns": {"metavar": "COLUMN", "nargs": "+", "action": "extend"},
        "names": {"metavar": "NAME", "nargs": "+", "action": "extend", "type": str},
        "paths": {"metavar": "FILE", "action": "append", "type": str},
        "count": {"metavar": "N"},
        "number": {"metavar": "X", "type": float},
        "text": {"metavar": "|".join(option.choices) or "TEXT"},
    }
    return {"type": _value} | kinds[option.takes]


def _reading(options: dict[str, Any]) -> dict[str, Any]:
    """The options of `load` among those given. One path stands for itself, not for a list."""
    reading = {name: each for name, each in options.items() if name in READING}
    for name, paths in reading.items():
        if READING[name].takes == "paths" and len(paths) == 1:
            reading[name] = None if paths == ["None"] else paths[0]
    return reading


def _value(text: str) -> Any:
    """What the text would be in Python, if it is None, False, a tab or a whole number."""
    if re.fullmatch(r"0|-?[1-9][0-9]*", text):
        return int(text)
    return {"None": None, "False": False, r"\t": "\t"}.get(text, text)


def info(data: str, **reading: Any) -> None:
    """Show what a data set or model file holds, and what was assumed in reading it."""
    from .data import load
    from .data.summary import summarise

    if data.lower().endswith(".mibook"):
        from .workbook.modelfile import describe_file

        print(escape_terminal(describe_file(Path(data))))
        return
    dataset = load(data, **_reading(reading))
    print(summarise(dataset, with_flags(dataset.voice)))


def report(data: str, out: Path | None, **options: Any) -> None:
    """Find which method, weights, instances and features matter, and write one page."""
    from .options import check_count, check_positive
    from .workbook import runner
    from .workbook.config import Config, resolve
    from .workbook.parameters import NOTEBOOKS
    from .workbook.store import REPORT_PAGE

    given = {name: options[name] for name in REPORTING if name in options}
    for name, least in {"n_folds": 2, "n_repeats": 1, "random_state": 0}.items():
        check_count(flag(name), given.get(name, least), minimum=least)
    check_positive(flag("minutes"), given.get("minutes", 1))
    given |= {"data": data, "load_options": _reading(options)}
    notebook, out = NOTEBOOKS / "report.ipynb", out or Path(f"{Path(data).resolve().stem}-report")
    config = Config("report", notebook, resolve(notebook, given), Path.cwd())
    width = min(100, shutil.get_terminal_size().columns)
    for text in runner.run(config, out, talk=True).verdict:
        print(f"\n{textwrap.fill(escape_terminal(text), width, break_on_hyphens=False)}")
    print(f"\nThe report is {out / REPORT_PAGE}")


def predict(model: Path, data: str, out: Path, **reading: Any) -> None:
    """Predict new bags with the model of a report, and score it if they have labels."""
    from .workbook import prediction

    prediction.check_out(out)
    path = prediction.find_model(model)
    fitted = prediction.open_model(_read(path) if prediction.is_config(path) else path)
    said = prediction.write_predictions(fitted, data, out, _reading(reading))
    print(escape_terminal("\n".join(said)))


def init(folder: Path) -> None:
    """Copy the notebooks, the manual and an example configuration into a folder of your own."""
    from .workbook.starter import copy_workbook

    written = copy_workbook(folder)
    for path in (path for path in written if not written[path]):
        print(f"Kept your {path}")
    print(f"Wrote {sum(written.values())} files in {folder}")
    print("In that folder, try: jupyter lab index.ipynb, or: mibook run configs/example.yaml")


def _read(path: Path) -> "Config":
    """Read a configuration, and say if it was made with other libraries than these."""
    from .workbook.config import read_config, versions
    from .workbook.store import REPORT_CONFIG

    config = read_config(path / REPORT_CONFIG if path.is_dir() else path)
    for name, now in versions().items() if config.versions else ():
        if (then := config.versions.get(name, now)) != now:
            print(
                escape_terminal(f"{path} was made with {name} {then}; this is {now}."),
                file=sys.stderr,
            )
    return config


def run(configs: list[Path], out: Path, stamps: Path | None) -> None:
    """Run each configuration's notebook and save its figures and tables."""
    from .workbook import runner

    runs = [_read(path) for path in configs]  # A mistake in any shows before the first runs.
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
        print(escape_terminal("\n  ".join([done, *results.verdict])), flush=True)


def gallery(configs: list[Path], out: Path, stamps: Path | None) -> None:
    """Write one page with the verdicts of these configurations."""
    from .workbook.gallery import write_gallery
    from .workbook.store import remove

    names = {path.stem for path in configs}
    print(f"The gallery is {write_gallery(out, names)}")
    for stamp in sorted(stamps.glob("*.stamp")) if stamps else ():
        if stamp.stem not in names:
            kept = remove(out / stamp.stem)
            stamp.unlink()
            print(f"{stamp.stem}: no longer configured, so its results were removed")
            for path in kept:
                print(f"  Kept {path}, which you may have edited")


def verify(configs: list[Path], out: Path, rebuilt: Path) -> None:
    """Check that a second run gave the same tables."""
    from .workbook.verify import differences

    found = [line for path in configs for line in differences(out / path.stem, rebuilt / path.stem)]
    if found:
        raise ValueError("\n  ".join(["The rebuilt tables differ.", *found]))
    print(f"All tables in {out} match the rebuilt ones.")
