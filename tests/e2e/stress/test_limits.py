"""Past a limit, the refusal is quick and small. The benchmark `limits` tries the sizes below."""

import shutil

import pytest

from tests.e2e.stress.sizes import LIMITS, capped


@pytest.mark.parametrize("make", LIMITS, ids=lambda make: make.__name__)
def test_just_past_a_limit_the_item_is_refused_within_a_cap(home, make):
    limit, refusal = LIMITS[make]
    assert refusal in capped(make(home, int(limit * 1.01)), megabytes=500, cpu_s=10).said
    shutil.rmtree(home)  # pytest would keep hundreds of megabytes
