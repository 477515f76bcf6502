"""Long work as separate jobs, which a folder can keep and a Dask cluster can run."""

from .resources import CACHE_VARIABLE, CLUSTER_VARIABLE, computing, map_jobs, spreads

__all__ = ["CACHE_VARIABLE", "CLUSTER_VARIABLE", "computing", "map_jobs", "spreads"]
