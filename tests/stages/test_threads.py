import time
from itertools import count

import numpy as np
import pytest

from dtk.stages.threads import in_turns

each_count = pytest.mark.parametrize("num_threads", [1, 2, 5])
DELAYS = np.random.default_rng(0).exponential(1e-3, 60)


def slowly(item):
    time.sleep(DELAYS[item % 60])
    return item


@each_count
def test_results_are_consumed_in_order_with_few_read_ahead(num_threads):
    read, consumed = [], []

    def consume(result):
        assert len(read) <= result + 3 * num_threads
        consumed.append(slowly(result + 7) - 7)

    in_turns(slowly, consume, (read.append(item) or item for item in range(60)), num_threads)
    assert consumed == list(range(60))


@each_count
@pytest.mark.parametrize("place", ["read", "work", "consume"])
def test_the_first_error_is_raised_and_ends_the_reading(place, num_threads):
    def step(name):
        def checked(item):
            if item >= (20 if name == place else 21):
                raise ValueError(f"{name} {item}")
            return slowly(item)

        return checked

    with pytest.raises(ValueError, match=f"{place} 20"):
        in_turns(step("work"), step("consume"), map(step("read"), count()), num_threads)


@each_count
def test_an_interrupt_stops_every_thread(num_threads):
    def work(item):
        if item == 9:
            raise KeyboardInterrupt
        return slowly(item)

    with pytest.raises(KeyboardInterrupt):
        in_turns(work, slowly, count(), num_threads)
