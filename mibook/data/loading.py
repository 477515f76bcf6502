"""The one way in for all data. Readers are imported when a file needs them."""

from collections.abc import Mapping
from typing import Any

from .dataset import Dataset
from .named import NAMED
from .options import FOLDER, TABLE, upgraded


def load(source: Any, **options: Any) -> Dataset:
    """Load a named data set, a DataFrame, an AnnData, a file, or a folder with one file per bag.

    Columns are given by name or by position from 0. An option that is left out is found
    unaided, and `Dataset.notes` says how; where that is in doubt, a `ColumnError` lists the
    candidates.

    Parameters
    ----------
    bag, label, group, instance_label : a column, or None for none.
    task : "classification" or "regression", where the labels could be either.
    positive : the class that scores speak of.
    covariates : columns with one value per bag, such as age. They are never features.
    split : the column that marks the test bags.
    features, drop : the columns to use, or to leave out.
    categorical : columns of categories, such as a cell's type, to use as features.
    keep : columns to keep as metadata, in `Dataset.instance_columns`.
    labels : a table of labels, or a list of tables to join; `labels_bag` holds the bags' ids.
    missing : "error", or "impute" to keep missing values as NaN for `BagImputer`.
    conflicts : "error", or "any": a bag is `positive` if any of its rows is.
    unlabelled, empty : "error", or "drop" to leave out bags without a label, or without instances.
    spellings : "error", "merge" or "keep", for names such as "No" and "no".
    weights : "use", or "ignore" the instance weights that a file declares.
    files : a pattern, such as "*.h5", for the files of a folder that are bags.
    prototypes : reduce each bag to this many weighted k-means prototypes, seeded by `random_state`.
    sheet, header, names, delimiter, decimal, thousands, encoding : how the file is laid out.
    layer, embedding, compensate, arcsinh : which values of an AnnData or FCS file to read.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"slide": ["a", "b", "a"], "label": [1, 0, 1], "area": [2.5, 1, 4]})
    >>> load(rows).bags[0].tolist()
    [[2.5], [4.0]]
    """
    is_named = isinstance(source, str) and source in NAMED
    if is_named and not options:
        return NAMED[source]()
    from . import sources
    from .folder_listing import is_folder
    from .readers.files import read_table

    if is_named:
        return _reduced(sources.load_named(source, options), options)
    source = sources.checked(source)
    kind = FOLDER if is_folder(source) else TABLE
    sources.check_options(options, kind)
    options = upgraded(options, kind)
    if kind == FOLDER:
        return _reduced(sources.load_folder(source, options), options)
    return _reduced(sources.load_table(source, read_table(source, options), options), options)


def load_new(source: Any, training: Dataset | Mapping[str, Any], **changes: Any) -> Dataset:
    """Load bags to predict, with the features of the `training` data, or of its `options`.

    Labels, groups and covariates are read where the new data has them for every bag. Its layout
    is found afresh, and `changes` are further options of `load`.
    """
    from .new_data import in_training_words, read_new

    if isinstance(training, Dataset):
        bags = training.bags
        options = training.options | {"features": bags.feature_names, "n_features": bags.n_features}
        options["task"], classes = training.task, training.labels
    else:
        options, classes = upgraded(training, TABLE), None
    reduction = {key: options[key] for key in ("prototypes", "random_state") if key in options}
    reduction = reduction if reduction.get("prototypes") else {}
    positive = changes.pop("positive", options.get("positive"))
    data = read_new(source, options | {"positive": positive}, reduction | changes)
    return _reduced(in_training_words(data, classes, positive), reduction | changes)


def list_columns(source: Any, **options: Any) -> list[str]:
    """The columns that `load` would offer, from the first rows; a folder's are its labels'."""
    from . import sources
    from .folder_listing import is_folder, list_files
    from .readers.files import read_table

    if isinstance(source, str) and source in NAMED:
        return []
    source, names = sources.checked(source), []
    if not is_folder(source):
        names = read_table(source, options, glance=True).names
    elif options.get("labels") is None:
        options["labels"] = list_files(source, options).tables[:1]
    tables = sources.read_label_tables(options)[0]
    return list(dict.fromkeys(names + [name for table in tables for name in table.names]))


def _reduced(data: Dataset, options: Mapping[str, Any]) -> Dataset:
    if options.get("prototypes") is None:
        return data
    from .prototypes import reduce_bags

    return reduce_bags(data, options["prototypes"], options.get("random_state", 0))
