"""From the campaign: a silent host, misreading cards, a second site, two controllers, edits, a killed controller."""

import pytest

from tests.lab.campaign import campaign

pytestmark = pytest.mark.ci


def test_a_slice_of_the_campaign():
    seeds = [88, 9, 11, 12, 125, 16]
    assert sorted(each.seed for each in campaign(seeds) if each.passed) == sorted(seeds)
