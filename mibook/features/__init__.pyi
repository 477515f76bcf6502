from .network import IncrementalNetworkClassifier as IncrementalNetworkClassifier
from .ordering import ORDERINGS as ORDERINGS
from .ordering import order_features as order_features
from .ordering import rank_features as rank_features
from .scores import SCORES as SCORES
from .scores import feature_scores as feature_scores
from .steps import DiscriminabilityScaler as DiscriminabilityScaler
from .steps import FeatureSelector as FeatureSelector
