"""Text tables: faults of quoting and of number marks, packed files, and large ones."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pytest

import mibook
from mibook.data.columns import Column
from mibook.data.readers import delimited
from mibook.data.readers.files import read_table

PLAIN = "slide,label,u,note\n" + "".join(f"s{i // 2},{i // 2 % 2},{i}.5,ok\n" for i in range(12))


def cells(path, **options):
    return {column.name: column.values.tolist() for column in read_table(path, options).columns}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("last", [3, 4, 9, 11, None])
def test_stray_quotation_marks_are_located(write, last, ending):
    text = PLAIN.replace(",2.5,ok", ',2.5,"').replace(f",{last}.5,ok", f',{last}.5,"')
    with pytest.raises(ValueError, match="row 4 opens a quotation mark"):
        mibook.load(write(text.replace("\n", ending)))


def test_stray_quotation_marks_in_other_columns_are_located(write):
    for old, new in [("s3,1,6.5", '"s3,1,6.5'), ("s3,1,6.5", 's3,1,6.5"')]:
        with pytest.raises(ValueError, match="row 4 opens a quotation mark"):
            mibook.load(write(PLAIN.replace("s1,1,2.5", '"s1,1,2.5').replace(old, new)))


@pytest.mark.parametrize("note", ["two\nlines", "a, b\nc\nd, e, f, g, h", '5" wide'])
def test_honest_quotation_marks_stay(write, note):
    quoted = note.replace('"', '""')
    assert cells(write(PLAIN.replace(",2.5,ok", f',2.5,"{quoted}"')))["note"][2] == note


def column_of(write, typed, delimiter=";", other="3"):
    return write(
        "".join(f"{a}{delimiter}{b}\n" for a, b in [("v", "u"), *((other, x) for x in typed)])
    )


@pytest.mark.parametrize(("delimiter", "mark"), [(";", "."), (";", ","), ("\t", ".")])
@pytest.mark.parametrize("n_above", [1, 200])
def test_a_mark_that_may_be_either_is_asked_about(write, delimiter, mark, n_above):
    path = column_of(write, ["517"] * n_above + [f"1{mark}980"], delimiter)
    with pytest.raises(ValueError, match=rf"row {n_above + 2}, column 'u'") as raised:
        mibook.load(path, bag=None, label=None)
    assert f"thousands={mark!r}" in str(raised.value)
    assert f"decimal={mark!r}" in str(raised.value)
    assert cells(path, thousands=mark)["u"][-1] == 1980
    assert cells(path, decimal=mark)["u"][-1] == 1.98


@pytest.mark.parametrize(
    ("typed", "delimiter", "other", "numbers"),
    [
        (["517", "1.980"], ";", "0.25", [517, 1.98]),
        (["517", "1.980"], ",", "3", [517, 1.98]),
        (["2.125", "1.980"], "\t", "3", [2.125, 1.98]),
        (["1.234,5", "1.980", "0,5"], ";", "3", [1234.5, 1980, 0.5]),
        (["1.234.567", "1.980"], ";", "3", [1234567, 1980]),
        (['"1,234.5"', '"1,980"'], ",", "3", [1234.5, 1980]),
        (["1\u202f234,5", "12 000"], ";", "3", [1234.5, 12000]),
        (["1'234.5", "\u00a07"], ";", "3", [1234.5, 7]),
    ],
)
def test_marks_that_the_file_settles(write, load, typed, delimiter, other, numbers):
    data = load(column_of(write, typed, delimiter, other), bag=None, label=None, features="u")
    assert data.bags.instances.ravel().tolist() == numbers


@pytest.mark.parametrize("every", [2, 3, 5])
@pytest.mark.parametrize("skip", [0, 1], ids=["header", "none"])
def test_some_rows_may_close_with_delimiters(write, every, skip):
    lines = PLAIN.splitlines()[skip:]
    mixed = [line + "," * (number % every) for number, line in enumerate(lines)]
    assert cells(write("\n".join(mixed))) == cells(write("\n".join(lines)))


@pytest.mark.parametrize(
    "text",
    [
        "i0,a,1,3:0.5\ni1,a,1,1:2,2:-1e1\ni2,b,0,2:4,3:1\n",
        "1 qid:a 3:0.5 # one\n1 qid:a 1:2 2:-1e1\n\n0 qid:b 2:4 3:1\n",
        "# Sparse\n0:a:1 3:0.5\n1:a:1 1:2 2:-1e1\n2:b:0 2:4 3:1\n",
    ],
)
def test_sparse_pairs(write, load, text):
    roles = {"bag": "c1", "label": "c2"} if "," in text else {}
    data = load(write(text, "toy.data"), **roles)
    assert [bag.tolist() for bag in data.bags] == [[[0, 0, 0.5], [2, -10, 0]], [[0, 4, 1]]]
    assert data.labels.tolist() == [1, 0]


def test_a_row_of_units_is_skipped(write):
    text = "slide,u,v\na,1.5,2\na,2.5,3\nb,0.5,4\n"
    assert cells(write(text.replace("v\n", "v\n,µm²,a.u.\n"))) == cells(write(text))
    assert cells(write(text.replace("v\n", "v\nc,n.d.,n.d.\n")))["slide"][0] == "c"


def test_times_of_day_are_no_sparse_pairs(write):
    assert cells(write("1.5,08:30,17:00\n2.5,09:15,18:00\n"))["c1"] == ["08:30", "09:15"]


def test_compressed_text(write, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", PLAIN)
    packers = {"a.csv.gz": gzip, "a.csv.bz2": bz2, "a.csv.xz": lzma}
    paths = [write(each.compress(PLAIN.encode()), name) for name, each in packers.items()]
    for path in [*paths, tmp_path / "a.zip"]:
        assert cells(path) == cells(write(PLAIN))
    with pytest.raises(ValueError, match="cannot be unpacked"):
        mibook.load(write(paths[0].read_bytes()[:-12], "cut.csv.gz"))


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.csv", b"%PDF-1.4\n1 0 obj, a\n", "a PDF document"),
        ("a.png", b"\x89PNG\r\n\x1a\n", "an image"),
        ("a.csv", b"PK\3\4\x14\0", "name it .xlsx"),
        ("a.json", b'[{"a": 1, "b": 2},\n{"a": 1}]', "is JSON"),
        ("a.csv", b"<!DOCTYPE html>\n<p>a, b", "a web page"),
        ("a.csv", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.yaml", b"data: a.csv\n", "a configuration"),
        ("a.rds", b"\x1f\x8b\x08", "an R data file"),
        ("a.txt", b"Dear all\nhere is the data of May\nas promised then\nYours\n", "not look like"),
    ],
)
def test_another_kind_of_file_is_told_what_it_is(write, name, content, kind):
    with pytest.raises(ValueError, match=kind):
        mibook.load(write(content, name))


@pytest.mark.parametrize("typed", ["s\u00a01", "s 1\u200b", "\ufeffs\u202f1", "s\u00ad 1\u200d"])
def test_invisible_differences_do_not_split_a_bag(write, typed):
    data = mibook.load(write(PLAIN.replace("s1,", "s 1,").replace("s 1,", f"{typed},", 1)))
    assert data.bags.sizes.tolist() == [2] * 6


@pytest.mark.parametrize(
    ("typed", "is_text"),
    [
        (["[8*]CC", "[1*]C", "[16*]c1ccccc1"], True),
        (["fine", "torn", "fine", "7"], True),
        (["<5", "<5", "<10"], False),
        (["5 mm", "7 mm"], False),
        (["n.d.", "n.d.", "n.d.", "1.5", "2.5"], False),
    ],
)
def test_words_are_told_from_faulty_numbers(typed, is_text):
    assert Column.of("u", typed).is_text == is_text


@pytest.fixture
def text(rng):
    bags = rng.integers(12, size=150)
    rows = [f"é{b},{rng.normal():.5f},{rng.normal()},00{b},{b % 2}\n" for b in bags]
    return "slide,u,v,code,label\n" + "".join(rows)


def outcomes(path, monkeypatch, **options):
    """What a file gives as a small one, and as a large one."""
    for large in (delimited.LARGE, 0):
        monkeypatch.setattr(delimited, "LARGE", large)
        try:
            data = mibook.load(path, missing="impute", **options)
            yield data.checksum, data.notes, repr(data.instance_columns.to_dict("list"))
        except ValueError as error:
            yield str(error)


@pytest.mark.parametrize(
    ("change", "is_typed"),
    [
        (lambda t: t, True),
        (lambda t: ("Título\n\n" + t + "\n\n").replace("\n", "\r\n").encode("utf-8-sig"), True),
        (lambda t: t.replace("\n", "\r"), True),
        (lambda t: t.replace(",", ";").replace(".", ",").strip(), True),
        (lambda t: t.replace("é1,", '"a, b",'), True),
        (lambda t: t + "é0,NA,?,000,0\n,,,,\né0,,NaN,000,0\n", True),
        (lambda t: t + '"a\nb",1,2,99,0\n', True),
        (lambda t: t.encode("cp1252"), True),
        (lambda t: t + "é0,1,−2,000,0\n", False),
        (lambda t: t + "é0,1,2,000,0,\n", False),
    ],
)
@pytest.mark.parametrize("options", [{"keep": "code"}, {"bag": "code", "keep": "u"}])
def test_size_does_not_change_the_data(write, text, monkeypatch, change, is_typed, options):
    small, large = outcomes(path := write(change(text)), monkeypatch, **options)
    assert small == large
    assert isinstance(small, tuple)
    assert (read_table(path, {}).packed is not None) == is_typed


ODD = ["", '""', " ", "NA", "+1", "1E3", "-.5", "1.", '"1"', 'a"b', "\r", "1 ", "x", "1,2", "0x1"]


@pytest.mark.parametrize("cell", [*ODD, "nan", "Null", "-NA", "inf", '"'])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_size_does_not_change_an_odd_cell(write, text, monkeypatch, cell, place):
    row = ["é0", "1", "2", "000", "0"]
    row[place] = cell
    small, large = outcomes(write(text + ",".join(row) + "\n"), monkeypatch, keep="u")
    assert small == large


def test_large_files_keep_every_digit(write, monkeypatch, rng):
    monkeypatch.setattr(delimited, "LARGE", 0)
    values = rng.normal(size=2000) * 10.0 ** rng.integers(-200, 200, size=2000)
    path = write("bag,u\n" + "".join(f"a,{value!r}\n" for value in values.tolist()))
    assert np.array_equal(read_table(path, {}).packed[1].ravel(), values)


def test_a_row_of_missing_values_is_no_empty_row(write, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE", 0)
    with pytest.raises(ValueError, match=r"row 32.*missing"):
        mibook.load(write("u,v\n" + "0.5,1.5\n" * 30 + "NA,NA\n"), bag=None, label=None)


@pytest.mark.parametrize(
    ("cell", "value"), [("1.230,5", 1230.5), ("1 230,5", 1230.5), ("−1,5", -1.5)]
)
def test_a_first_row_of_numbers_in_any_spelling_is_no_header(write, cell, value):
    text = "".join(f"{n // 2 % 2};{n // 2};{cell};2,{n}\n" for n in range(20))
    assert mibook.load(write(text)).bags[0].tolist() == [[value, 2.0], [value, 2.1]]
