from .bags import Bags as Bags
from .data import Dataset as Dataset
from .data import load as load
from .data import make_bags as make_bags
from .data import make_digit_bags as make_digit_bags
from .distances import pairwise_distances as pairwise_distances
