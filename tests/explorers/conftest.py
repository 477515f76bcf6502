import pytest

import mibook


@pytest.fixture(scope="session")
def data():
    return mibook.load("synthetic", n_bags=30, n_features=4, bag_size=5)


@pytest.fixture
def explore(tmp_path):
    """`mibook.explore`, up to date, saving into a temporary folder, and closed afterwards."""
    opened = []

    def start(*arguments, **options):
        opened.append(mibook.explore(*arguments, **{"folder": tmp_path / "configs", **options}))
        return opened[-1].wait()

    yield start
    for explorer in opened:
        explorer.close()
