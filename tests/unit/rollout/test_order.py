"""What a user's deploy.py may leave out, and what a failed step holds back."""

import pytest

from ocrfleet.errors import InputError
from ocrfleet.rollout.order import ROLES, Order
from tests.unit.fake_fleet import FakeFleet, atlas, service


@pytest.fixture
def plan(tmp_path):
    return FakeFleet(tmp_path, {"a": atlas(), "b": atlas()}).write({"ocr": service("ab")}).plan()


def call(order, plan, *roles):
    for role in roles:
        for step in [*(plan.builds["a"] if role == "runtime.build()" else ()), *ROLES[role]]:
            order.declare("a", step)


@pytest.mark.parametrize("skipped", ["base.prepare()", "runtime.build()", "weights.place()", "service.roll_out()"])
def test_a_role_with_work_cannot_be_skipped(plan, skipped):
    with pytest.raises(InputError) as caught:
        call(Order(plan), plan, *(role for role in ROLES if role != skipped))
    assert f"must call {skipped}" in str(caught.value)


def test_a_file_may_stop_early_or_skip_a_role_with_no_work(plan):
    order = Order(plan)
    call(order, plan, "base.prepare()", "runtime.build()")
    assert order.missing("a") == "weights.place()"
    call(order, plan, "weights.place()", "service.stage()", "service.roll_out()", "cleanup.finish()")
    assert order.missing("a") is None


def test_a_host_that_is_held_back_keeps_its_place_in_the_pool(plan):
    (whole,) = plan.rollouts
    rest = whole.without(["b"])
    assert whole.involves("b") and rest.involves("a") and not rest.involves("b")
    assert rest.slots == whole.slots
