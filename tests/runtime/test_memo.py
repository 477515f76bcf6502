import numpy as np

from mibook.runtime.memo import Memo


def test_large_values_push_out_each_other_and_not_the_small():
    memo = Memo(10**6)
    memo.get("matrix", lambda: np.zeros(10))
    for fold in range(10):
        memo.get(fold, lambda: np.zeros(300_000, np.uint8))
    assert list(memo.find(["matrix", *range(10)])) == [0, 8, 9, 10]


def test_small_values_may_fill_the_memory_and_make_room_for_a_large_one():
    memo = Memo(10**6)
    for bag in range(2000):
        memo.get(bag, float)
    assert list(memo.find(range(2000))) == list(range(1000, 2000))
    memo.get("table", lambda: np.zeros(799_000, np.uint8))
    assert len(memo.find(["table", *range(2000)])) == 1 + 200
    assert len(memo.get("too large", lambda: np.zeros(10**6))) == 10**6
    assert not memo.find(["too large"])
