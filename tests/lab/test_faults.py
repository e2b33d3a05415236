"""A slice of the campaign."""

import pytest

from tests.lab.campaign import campaign

pytestmark = pytest.mark.ci


def test_a_slice_of_the_campaign():
    seeds = [4, 9, 11, 12, 13, 24]
    assert sorted(each.seed for each in campaign(seeds) if each.passed) == sorted(seeds)
