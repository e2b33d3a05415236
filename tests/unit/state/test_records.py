"""The ledger and the key set, of which every host holds a copy."""

from ocrfleet.state.keys import KeySet, newest_keys
from ocrfleet.state.ledger import Ledger, newest_ledger


def after(*runs, keep=3):
    ledger = Ledger()
    for releases in runs:
        ledger = ledger.completing(set(releases), {"host": 2}, keep)
    return ledger


def test_history_keeps_the_newest_and_a_repeat_changes_nothing():
    assert after("a", "b", "c", "d").history == [["b"], ["c"], ["d"]]
    assert after("a", "b", "a").history == [["b"], ["a"]]
    assert after("a", "b", "b") == after("a", "b", "") == after("a", "b")


def test_a_platform_that_catches_up_joins_the_same_entry():
    assert after("ab", "c", "cd", "d").history == [["a", "b"], ["c", "d"]]


def test_each_rollback_goes_one_further_and_holds_what_it_left():
    target, ledger = after("a", "b", "c").going_back({"c"}, whole=True)
    assert (target, ledger.held) == (["b"], ["c"])
    target, ledger = ledger.going_back({"b"}, whole=True)
    assert (target, ledger.held) == (["a"], ["b", "c"])
    assert ledger.going_back({"a"}, whole=True) is None
    assert ledger.completing({"c"}, {}, 3).held == ["b"]


def test_a_rollback_of_some_hosts_leaves_the_rest_the_same_target():
    target, ledger = after("a", "b", "c").going_back({"c"}, whole=False)
    assert target == ledger.going_back({"b", "c"}, whole=True)[0] == ["b"]


def test_a_release_that_never_completed_is_held_and_never_a_target():
    target, ledger = after("a", "b").going_back({"b", "x"}, whole=True)
    assert (target, ledger.history, ledger.held) == (["b"], [["a"], ["b"]], ["x"])


def test_the_newest_ledger_counts():
    assert newest_ledger([after("a"), after("a", "b"), Ledger()]) == after("a", "b")


def test_a_host_that_missed_a_retirement_does_not_bring_the_key_back():
    both = KeySet().adding("old", "then").adding("new", "now")
    keys = newest_keys([both, None, both.keeping(both.keys[1:])])
    assert (keys.accepts("old"), keys.knows("old"), keys.accepts("new")) == (False, True, True)


def test_keys_that_were_added_apart_are_both_kept():
    keys = newest_keys([KeySet().adding("one", "now"), KeySet().adding("two", "now")])
    assert (keys.accepts("one"), keys.accepts("two")) == (True, True)
