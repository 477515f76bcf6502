import pytest
import yaml

import mibook


@pytest.fixture
def write(tmp_path):
    def write(content, name="cells.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def load():
    """`mibook.load`, checking each time that the saved options give the same data again."""

    def load(source, **options):
        data = mibook.load(source, **options)
        again = mibook.load(source, **yaml.safe_load(yaml.safe_dump(data.options)))
        assert (again.checksum, again.options) == (data.checksum, data.options)
        return data

    return load
