"""`rdctl set` changes the values that it is asked to, and no other character of the file."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rdcommon import yamltree
from rdcommon.errors import UserError
from rdcommon.yamlfile import BOM, Document
from rdctl.config.change import Change, same_effect
from rdctl.config.schema import Config
from tests.controller.rig import CONFIG, parse

MIXED = """\
# Überlandleitung 🚀
switches:
  s1: &switch
    target: embedded
    address: 127.0.0.1:1
    defaults: {k: 5}
    links: &links
      1: &fast
        # fibre
        rate: 1Gbit
        d: &short 2ms  # measured
      2: *fast
      3: {<<: *fast, k: 7, d: *short}
      4: {rate: 1Mbit, policy: droptail, k: 9}
  s2:
    target: embedded
    address: 127.0.0.1:2
    defaults: {}
    links: *links
  s3: {<<: *switch, address: "127.0.0.1:3"}
  s4:
    links:
      1:
        rate: 1Gbit
        k:
    target: embedded
    address: 127.0.0.1:4
    defaults:
"""


def edited(text, k=None, d=None, scope=None, share_by=None):
    document = Document.parse(Path("c.yaml"), text)
    return Change.parse(k, d, scope, share_by).edit(document, document.validate(Config))[0].text


def settings(text):
    return {
        (name, link.port): (link.k, link.d_s)
        for name, plan in parse(text).plans.items()
        for link in plan.links
        if link.policy != "droptail"
    }


@pytest.mark.parametrize(
    ("scope", "old", "new"),
    [
        (None, "k: 2   # as agreed\n  d: 10ms", "k: 3   # as agreed\n  d: 5ms"),
        ("s1", "[[1, 2]]}\n", "[[1, 2]]}\n    defaults: {k: 3, d: 5ms}\n"),
        ("s1:2", "20Mbit}", "20Mbit, k: 3, d: 5ms}"),
    ],
)
@pytest.mark.parametrize("save", [str, lambda text: BOM + text.replace("\n", "\r\n")])
def test_only_the_values_change(scope, old, new, save):
    assert edited(save(CONFIG), "3", "5ms", scope) == save(CONFIG.replace(old, new))


def test_a_json_config_stays_json():
    text = json.dumps(yamltree.parse(CONFIG).data, indent=2)
    links = json.loads(edited(text, "1.5", "5ms", "s1:2"))["switches"]["s1"]["links"]
    assert links["2"] == {"rate": "20Mbit", "k": 1.5, "d": "5ms"}


def test_narrower_settings_do_not_mask_a_wider_one():
    text = edited(MIXED, "3", "4ms")
    assert set(settings(text).values()) == {(3, 0.004)}
    assert "policy: droptail, k: 9}" in text


_SCOPES = [None, "s1", "s2", "s3", "s4", "s4:1", *(f"s{s}:{p}" for s in "123" for p in "123")]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(_SCOPES), st.sampled_from([0.5, 3, 7]), st.sampled_from([0, 2, 4])
        ),
        min_size=1,
        max_size=4,
    )
)
def test_any_series_of_changes_reaches_exactly_its_links_despite_aliases(changes):
    text, expected = MIXED, settings(MIXED)
    for scope, k, d_ms in changes:
        text = edited(text, str(k), f"{d_ms}ms" if d_ms else None, scope)
        for (name, port), (_, d_s) in expected.items():
            if scope in (None, name, f"{name}:{port}"):
                expected[name, port] = k, d_ms / 1000 or d_s
        assert settings(text) == expected
    assert all(comment in text for comment in ("# Überlandleitung 🚀", "# fibre", "# measured"))


@pytest.mark.parametrize(
    ("k", "d", "scope", "message"),
    [
        ("0", None, None, "k must be above 0"),
        ("-1", None, None, "k must be above 0"),
        ("nan", None, None, "k must be above 0"),
        ("inf", None, None, "at most 1000"),
        ("two", None, None, "k must be a number"),
        (None, "5", None, "no unit; write 5ms"),
        (None, "50us", None, "s1:2: d = 50us is less than .* at 20Mbit; use 606us or more"),
        (None, None, None, "nothing to set"),
        ("3", None, "s9", "no switch is named 's9'; there are s1"),
        ("3", None, "s1:9", "port 9 of s1 is not a managed link; it has 1, 2"),
        ("3", None, "s1:eth0", "not SWITCH or SWITCH:PORT"),
    ],
)
def test_what_cannot_work_is_refused_with_what_would(k, d, scope, message):
    with pytest.raises(UserError, match=message):
        edited(CONFIG, k, d, scope)


@pytest.mark.parametrize(
    ("rate", "scope", "message"),
    [
        ("5Mbit", None, "a rate is for one link; name it"),
        ("5Mbit", "s1", "a rate is for one link; name it"),
        ("5Mbit", "s1:3", "not a managed link"),
        ("5000", "s1:2", "no unit; write it like 5Mbit"),
        ("0bit", "s1:2", "above zero"),
        ("1Mbit", "s1:2", "s1:2: d = 10ms is less than .* or a rate of 1.22Mbit or more"),
    ],
)
def test_a_rate_that_cannot_work_is_refused(rate, scope, message):
    with pytest.raises(UserError, match=message):
        Change.parse(None, None, scope, rate=rate).apply(parse(CONFIG).plans)


def test_a_new_d_must_work_at_the_rate_that_was_set():
    slow = Change.parse(None, None, "s1:2", rate="2Mbit").apply(parse(CONFIG).plans)
    with pytest.raises(UserError, match="at 2Mbit"):
        Change.parse(None, "5ms", None).apply(slow)


def test_the_least_d_that_is_offered_works():
    assert settings(edited(CONFIG, d="606us"))["s1", 2] == (2, 606e-6)


def test_a_link_whose_policy_has_no_k_is_not_silently_skipped():
    with pytest.raises(UserError, match="none of these links has a policy that uses k"):
        edited(MIXED, "3", scope="s1:4")


@pytest.mark.parametrize("scope", _SCOPES)
def test_share_by_reaches_exactly_the_rd_links_of_its_scope(scope):
    text = edited(MIXED.replace("k: 7", "share_by: flow"), share_by="source", scope=scope)
    for name, plan in parse(text).plans.items():
        for link in (link for link in plan.links if link.policy == "rd"):
            chosen = scope in (None, name, f"{name}:{link.port}")
            assert link.share_by == ("source" if chosen else "flow")


@pytest.mark.parametrize(
    ("value", "scope", "message"),
    [
        ("host", None, "cannot share a link by 'host'; choose from flow, source, destination"),
        ("source", "s1:4", "none of these links has a policy that uses share_by"),
    ],
)
def test_a_share_by_that_would_do_nothing_is_refused(value, scope, message):
    with pytest.raises(UserError, match=message):
        edited(MIXED, share_by=value, scope=scope)


def test_a_share_by_that_another_policy_inherits_is_no_unloaded_edit():
    stored = parse(edited(MIXED, share_by="source")).plans
    assert same_effect(stored, Change.parse(None, None, None, "source").apply(parse(MIXED).plans))
    assert not same_effect(stored, parse(MIXED).plans)
