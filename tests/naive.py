"""Slow twins of the fast routines, written straight from the definitions."""

import numpy as np

# Distances
