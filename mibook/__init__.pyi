from .bags import Bags as Bags
from .distances import pairwise_distances as pairwise_distances
