"""MCP's modes (thesis 3.2.2 and 3.2.3): from a state and feedback to the next state. No I/O."""

from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto

PERIOD_S = 0.2
"""T, over which a switch measures utilisation."""
INTERVAL_S = 2 * PERIOD_S
INITIAL_BPS = 80_000.0
STEP_BPS = 80_000.0
# Not in the thesis. Slow flows would overshoot the link together in smoothing, and settle a whole
# step under it. So a step is at most these parts of the rate. The step back is the larger, to keep
# the noise in a period's count from reading as another overload.
MAX_STEP_UP = 0.02
MAX_STEP_BACK = 0.04
MIN_BPS = 10_000.0
FAIRING_CYCLES = 7
# A switch reports an overload at the end of a period, so a timer of exactly 2T from then would fire
# just as the code changes. Flows would act on different codes, and their rates would diverge.
GUARD_S = 0.03


class Load(IntEnum):
    """The two-bit code of the bottleneck's utilisation."""

    LOW = 0
    """Under 0.48."""
    MEDIUM = 1
    """Under 0.88."""
    HIGH = 2
    """Under 0.98."""
    OVER = 3


class Mode(Enum):
    SCALING = auto()
    FAIRING = auto()
    ENHANCING = auto()
    SMOOTHING = auto()
    STABLE = auto()
    OVERLOADED = auto()
    BLIND = auto()
    """Not in the thesis. The sender knows of no MCP switch at the bottleneck."""


@dataclass(frozen=True)
class Feedback:
    load: Load | None
    """None if the packet met no MCP switch."""
    fairing: bool = False
    lost: bool = False


@dataclass(frozen=True)
class State:
    due_s: float
    """The first feedback from this time on adjusts the rate."""
    rate_bps: float = INITIAL_BPS
    mode: Mode = Mode.SCALING
    just_decreased: bool = False
    # A cycle runs from one peak of the load to the next.
    peaks_left: int = FAIRING_CYCLES + 1
    unwarned_loss: bool = False
    """A packet was lost since a switch last reported overload, so the codes may mislead."""

    @property
    def wants_fairing(self) -> bool:
        return self.peaks_left > 0


def start(now_s: float) -> State:
    return State(due_s=now_s + INTERVAL_S)


def advance(state: State, feedback: Feedback, now_s: float, max_bps: float) -> State:
    """Reacts to overload at once, and to other feedback once the last change has taken effect."""
    if feedback.load == Load.OVER:
        if state.unwarned_loss:
            state = replace(state, unwarned_loss=False)
    elif feedback.lost:
        # The other flows may not back off with this one, which must then win back its share.
        state = replace(state, unwarned_loss=True, peaks_left=FAIRING_CYCLES + 1)

    due = now_s >= state.due_s
    if feedback.load == Load.OVER or feedback.lost:
        return _decrease(state, feedback, now_s) if due or not state.just_decreased else state
    return _increase(state, feedback, now_s, max_bps) if due else state


def _step_bps(state: State, max_part: float) -> float:
    return min(STEP_BPS, max_part * state.rate_bps)


def _may_be_marginal(state: State, feedback: Feedback) -> bool:
    """Whether one step back may end the overload.

    The thesis has this only for smoothing. But a stable load can lie so near the threshold that one
    packet more in a period crosses it.
    """
    undisturbed = state.mode is Mode.STABLE and not (state.just_decreased or feedback.fairing)
    return (state.mode is Mode.SMOOTHING or undisturbed) and not feedback.lost


def _decrease(state: State, feedback: Feedback, now_s: float) -> State:
    if _may_be_marginal(state, feedback):
        mode, rate_bps = Mode.STABLE, state.rate_bps - _step_bps(state, MAX_STEP_BACK)
    else:
        mode, rate_bps = Mode.OVERLOADED, state.rate_bps / 2
    new_peak = feedback.load == Load.OVER and not state.just_decreased
    return replace(
        state,
        due_s=now_s + INTERVAL_S + GUARD_S,
        rate_bps=max(rate_bps, MIN_BPS),
        mode=mode,
        just_decreased=True,
        peaks_left=max(state.peaks_left - new_peak, 0),
    )


def _increase(state: State, feedback: Feedback, now_s: float, max_bps: float) -> State:
    """Figure 3.2."""
    if feedback.load is None or state.unwarned_loss:
        mode, rate_bps = Mode.BLIND, state.rate_bps + STEP_BPS
    elif feedback.load == Load.LOW:
        mode, rate_bps = Mode.SCALING, state.rate_bps * 2
    elif feedback.fairing:
        mode, rate_bps = Mode.FAIRING, state.rate_bps + STEP_BPS
    elif feedback.load == Load.MEDIUM:
        mode, rate_bps = Mode.ENHANCING, state.rate_bps * 1.1
    elif state.mode is Mode.STABLE:
        mode, rate_bps = Mode.STABLE, state.rate_bps
    else:
        mode, rate_bps = Mode.SMOOTHING, state.rate_bps + _step_bps(state, MAX_STEP_UP)
    # A fixed schedule gives every flow the same number of steps, however sparse its feedback is.
    on_schedule = now_s < state.due_s + PERIOD_S
    return replace(
        state,
        due_s=(state.due_s if on_schedule else now_s) + INTERVAL_S,
        rate_bps=min(rate_bps, max_bps),
        mode=mode,
        just_decreased=False,
    )
