"""The wheel, installed in an environment that borrows our libraries but cannot see the checkout."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_installed_wheel_writes_a_report(tmp_path):
    def call(*command):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        variables["NUMBA_OPT"] = "0"  # The data is small, and every kernel is compiled anew.
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    pip, offline = (sys.executable, "-m", "pip"), ("--no-deps", "--no-index")
    call(*pip, "wheel", *offline, "--no-build-isolation", ROOT)
    venv.create(home := tmp_path / "env", symlinks=True)
    python, mibook = home / "bin/python", home / "bin/mibook"
    call(*pip, "--python", python, "install", *offline, *tmp_path.glob("mibook-*.whl"))
    # A folder named in a .pth file is searched, but its own .pth files, such as ours, are not read.
    packages = next(home.glob("lib/python*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert call(python, "-c", "import mibook; print(mibook.__file__)").startswith(str(packages))

    call(mibook, "init", "mine")
    copied = {path.name for path in tmp_path.glob("mine/*.ipynb")}
    assert copied == {path.name for path in ROOT.glob("notebooks/*.ipynb")}
    assert (tmp_path / "mine/manual/report.md").is_file()
    said = call(mibook, "report", "musk1", "--methods", "smd", "--folds", "5", "--repeats", "1")
    assert "The label can be predicted" in said
    assert "92 bags" in (tmp_path / "musk1-report/report.html").read_text()
