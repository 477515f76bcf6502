"""scikit-learn estimators whose samples are bags."""

from .auto import AutoBagClassifier
from .machines import DissimilarityClassifier, SetKernelClassifier
from .neighbors import BagKNeighborsClassifier, CitationKNNClassifier
from .transformers import BagImputer, BagPooler, BagScaler

__all__ = [
    "AutoBagClassifier",
    "BagImputer",
    "BagKNeighborsClassifier",
    "BagPooler",
    "BagScaler",
    "CitationKNNClassifier",
    "DissimilarityClassifier",
    "SetKernelClassifier",
]
