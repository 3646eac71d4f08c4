"""The mode logic, against Figure 3.2 and section 3.2.3 of the thesis."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rdhost.mcp import modes
from rdhost.mcp.modes import Feedback, Load, Mode, State

MAX_BPS = 1e9
LOW, MEDIUM, HIGH, OVER = map(Feedback, Load)


def at(mode, rate_bps=1e6, **others):
    return State(due_s=10, rate_bps=rate_bps, mode=mode, **others)


def step(state, *feedbacks):
    """Gives each feedback as soon as an adjustment is due."""
    for feedback in feedbacks:
        state = modes.advance(state, feedback, state.due_s, MAX_BPS)
    return state


def test_a_flow_starts_at_80_kbit_and_asks_for_fairing():
    state = modes.start(3)
    assert (state.rate_bps, state.due_s, state.wants_fairing) == (80_000, 3.4, True)


@pytest.mark.parametrize(
    ("before", "load", "fairing", "after", "rate_bps"),
    [
        (Mode.SCALING, Load.LOW, False, Mode.SCALING, 2e6),
        (Mode.FAIRING, Load.LOW, True, Mode.SCALING, 2e6),
        (Mode.STABLE, Load.LOW, False, Mode.SCALING, 2e6),
        (Mode.SCALING, Load.MEDIUM, True, Mode.FAIRING, 1.08e6),
        (Mode.STABLE, Load.HIGH, True, Mode.FAIRING, 1.08e6),
        (Mode.OVERLOADED, Load.MEDIUM, False, Mode.ENHANCING, 1.1e6),
        (Mode.STABLE, Load.MEDIUM, False, Mode.ENHANCING, 1.1e6),
        (Mode.ENHANCING, Load.HIGH, False, Mode.SMOOTHING, 1.02e6),
        (Mode.SMOOTHING, Load.HIGH, False, Mode.SMOOTHING, 1.02e6),
        (Mode.SMOOTHING, Load.OVER, False, Mode.STABLE, 0.96e6),
        (Mode.STABLE, Load.HIGH, False, Mode.STABLE, 1e6),
        (Mode.STABLE, Load.OVER, False, Mode.STABLE, 0.96e6),
        (Mode.STABLE, Load.OVER, True, Mode.OVERLOADED, 0.5e6),
        (Mode.FAIRING, Load.OVER, True, Mode.OVERLOADED, 0.5e6),
        (Mode.ENHANCING, Load.OVER, False, Mode.OVERLOADED, 0.5e6),
        (Mode.SCALING, Load.OVER, False, Mode.OVERLOADED, 0.5e6),
    ],
)
def test_each_mode_follows_its_rule(before, load, fairing, after, rate_bps):
    state = step(at(before), Feedback(load, fairing))
    assert (state.mode, state.rate_bps) == (after, pytest.approx(rate_bps))


def test_a_fast_flow_smooths_by_the_step_of_the_thesis():
    assert step(at(Mode.SMOOTHING, 5e6), HIGH).rate_bps == 5.08e6
    assert step(at(Mode.SMOOTHING, 5e6), OVER).rate_bps == 4.92e6


@pytest.mark.parametrize("flows", [20, 200, 400, 600, 2000])
def test_any_number_of_equal_flows_settles_just_under_the_overload(flows):
    state = at(Mode.OVERLOADED, 100e6 / flows)
    for _ in range(40):
        utilisation = flows * state.rate_bps / 200e6
        state = step(state, Feedback(Load(sum(utilisation >= u for u in (0.48, 0.88, 0.98)))))
    assert state.mode is Mode.STABLE
    assert 0.94 <= utilisation < 0.98


def test_flows_that_settle_at_the_threshold_keep_the_link_full_when_noise_crosses_it():
    state, loads = at(Mode.STABLE, 0.9799 * 100e6 / 20), []
    for noise in [0, 0.0004, -0.0004] * 10:
        loads.append(20 * state.rate_bps / 100e6 + noise)
        state = step(state, OVER if loads[-1] >= 0.98 else HIGH)
    assert sum(load >= 0.98 for load in loads) == 1
    assert min(loads) > 0.96


def test_the_rate_rises_once_in_400_ms_however_much_feedback_comes():
    state = modes.start(0)
    for ms in range(1, 1300):
        state = modes.advance(state, LOW, ms / 1000, MAX_BPS)
    assert state.rate_bps == 8 * 80_000


def test_late_feedback_keeps_the_beat_but_missed_steps_are_not_made_up():
    assert modes.advance(at(Mode.SCALING), LOW, 10.1, MAX_BPS).due_s == pytest.approx(10.4)
    assert modes.advance(at(Mode.SCALING), LOW, 13.0, MAX_BPS).due_s == pytest.approx(13.4)


def test_new_overload_is_answered_at_once_and_lasting_overload_once_an_interval():
    state = modes.advance(at(Mode.FAIRING), OVER, 9.7, MAX_BPS)
    assert state.rate_bps == 0.5e6
    assert modes.advance(state, OVER, 10.09, MAX_BPS) == state
    assert modes.advance(state, LOW, 10.09, MAX_BPS) == state
    assert modes.advance(state, OVER, 10.15, MAX_BPS).rate_bps == 0.25e6


@pytest.mark.parametrize("mode", [Mode.SMOOTHING, Mode.STABLE])
def test_an_overload_that_outlasts_one_step_back_halves_the_rate(mode):
    state = modes.advance(at(mode), OVER, 9.7, MAX_BPS)
    assert modes.advance(state, OVER, 9.9, MAX_BPS).rate_bps == 0.96e6
    assert step(state, OVER).rate_bps == 0.48e6


@pytest.mark.parametrize(
    "cycle",
    [
        [Feedback(Load.MEDIUM, True), OVER],
        [LOW, Feedback(Load.HIGH, True), OVER],
        [Feedback(Load.MEDIUM, True), OVER, OVER, OVER],
    ],
    ids=["plain", "with scaling", "with lasting overload"],
)
def test_fairing_is_asked_for_until_seven_cycles_after_the_first_peak(cycle):
    state = step(modes.start(0), OVER, *6 * cycle)
    assert state.wants_fairing
    assert not step(state, *cycle).wants_fairing


def test_without_a_switch_the_rate_only_adds_and_halves():
    state = step(at(Mode.SCALING), Feedback(None))
    assert (state.mode, state.rate_bps) == (Mode.BLIND, 1.08e6)
    assert step(state, Feedback(None, lost=True)).rate_bps == 0.54e6


def test_after_a_loss_without_warning_no_code_is_believed_until_an_overload():
    state = step(at(Mode.SCALING), replace(LOW, lost=True), LOW)
    assert (state.mode, state.rate_bps) == (Mode.BLIND, 0.58e6)
    assert step(state, OVER, LOW).mode is Mode.SCALING


@pytest.mark.parametrize("mode", [Mode.SMOOTHING, Mode.STABLE])
def test_a_flow_that_alone_loses_a_packet_halves_and_asks_for_fairing_again(mode):
    state = step(at(mode, peaks_left=0), replace(HIGH, lost=True))
    assert (state.rate_bps, state.wants_fairing) == (0.5e6, True)


def test_a_loss_and_the_overload_that_caused_it_halve_once():
    state = modes.advance(at(Mode.SCALING), replace(MEDIUM, lost=True), 9.7, MAX_BPS)
    state = modes.advance(state, OVER, 9.8, MAX_BPS)
    assert state.rate_bps == 0.5e6
    assert step(state, MEDIUM).mode is Mode.ENHANCING


FEEDBACKS = st.builds(Feedback, st.sampled_from([None, *Load]), st.booleans(), st.booleans())


@given(st.lists(st.tuples(FEEDBACKS, st.floats(0, 1)), max_size=40))
def test_any_feedback_keeps_the_rate_in_bounds_and_bad_news_never_raises_it(history):
    state, now_s = modes.start(0), 0
    for feedback, gap_s in history:
        now_s += gap_s
        before, state = state, modes.advance(state, feedback, now_s, 500_000)
        assert modes.MIN_BPS <= state.rate_bps <= 500_000
        if feedback.lost or feedback.load == Load.OVER:
            assert state.rate_bps <= before.rate_bps
