from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from traitnet._core.compiled import address_of, call_address, kernel


@kernel
def halved(x):
    return x / 2


@kernel
def called(address, x):
    return call_address(address, (x,))


def test_threads_that_start_together_share_one_compilation():
    together = Barrier(8)

    def first_use(_):
        together.wait()
        return address_of(halved, 1.0)

    with ThreadPoolExecutor(8) as pool:
        (address,) = set(pool.map(first_use, range(8)))
    assert called(address, 3.0) == 1.5
