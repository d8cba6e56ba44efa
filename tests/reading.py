"""What the tests of files share."""

import numpy as np

import jennrich as jr


def rows_of(*arguments, **options):
    return np.vstack(list(jr.read(*arguments, **options)))
