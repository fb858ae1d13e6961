"""Keeps linear algebra on one thread where more would slow it down.

NumPy's and SciPy's wheels each bring a pool of threads that spin after a call. When short calls alternate between the
two, each pool waits for processors that the other holds.
"""

from contextlib import AbstractContextManager, nullcontext
from functools import cache

import scipy.linalg  # noqa: F401  the controller sees only libraries that are loaded
from threadpoolctl import ThreadpoolController

SMALL_SYSTEM = 2_048


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def one_thread(when: bool = True) -> AbstractContextManager:
    return _libraries().limit(limits=1) if when else nullcontext()


def threads_for(equations: int) -> AbstractContextManager:
    return one_thread(equations <= SMALL_SYSTEM)
