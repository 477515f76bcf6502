"""Time `AutoBagClassifier` beside its own estimate, and beside tuning one SVM by grid search."""

import argparse

from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from timing import race

import mibook
from mibook.distances import default_gamma


def time_fits(data: mibook.Dataset) -> None:
    bags, labels = data.bags, data.labels
    gamma = default_gamma(mibook.BagScaler().fit_transform(bags))
    search = GridSearchCV(
        make_pipeline(mibook.BagScaler(), mibook.SetKernelClassifier()),
        {"setkernelclassifier__gamma": [gamma, 8 * gamma], "setkernelclassifier__C": [1, 10, 100]},
    )
    model = mibook.AutoBagClassifier()
    seconds, _ = race(
        {
            "fit": lambda: model.fit(bags, labels),
            "fit on one core": lambda: mibook.AutoBagClassifier(n_jobs=1).fit(bags, labels),
            "predict a tenth of the bags": lambda: model.predict(bags[::10]),
            "set-kernel SVM, 6 settings × 5 folds": lambda: search.fit(bags, labels),
        },
        rounds=3,
    )
    print(f"{data.name}, {bags}")
    for name, taken in (seconds | {"estimate for one core": model.estimate_seconds(bags)}).items():
        print(f"  {name:40}{taken:7.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=["musk1", "elephant", "musk2", "corel_dogs"])
    for name in parser.parse_args().data:
        time_fits(mibook.load(name))


if __name__ == "__main__":
    main()
