"""The random numbers that the model gives a frame. They follow from its time of arrival."""

import re
from typing import NamedTuple

# The model seeds C++'s minstd_rand0 with the time. For each stage it draws 64 bits for each of four
# meters, and then 64 for the stage's two generators.
_MULTIPLIER, _MODULUS = 16807, 2**31 - 1
_SPAN = _MODULUS - 1
_DRAWS_PER_STAGE = 5


class Generator(NamedTuple):
    stage: int
    low_bit: int


def find_generator(assembly, field):
    """The generator that fills a variable."""
    placed = re.search(rf"(?m)^  {field}: (.*)", assembly)
    assert placed, f"the Tofino build has no variable {field}"
    lives = [
        (container, range(int(first), int(last or first) + 1))
        for first, last, container in re.findall(r"stage (\d+)(?:\.\.(\d+))?: (\w+)", placed[1])
    ]
    found, stage = set(), None
    steps = r"(?m)^stage (\d+) |^ +- set (\w+)\S*, rng\((\d), (\d+)\.\."
    for number, container, unit, low_bit in re.findall(steps, assembly):
        if number:
            stage = int(number)
        elif any(container == own and {stage, stage + 1} & {*live} for own, live in lives):
            found.add(Generator(stage, 32 * int(unit) + int(low_bit)))
    [generator] = found
    return generator


def numbers(generators, cycle):
    state = cycle % _MODULUS or 1

    def step():
        nonlocal state
        state = state * _MULTIPLIER % _MODULUS
        return state - 1

    def below(end):
        """As libstdc++ makes a uniform number: by dividing a draw, or by joining several."""
        if end <= _SPAN:
            scale = (_SPAN - 1) // end
            while (value := step()) >= end * scale:
                pass
            return value // scale
        while (value := _SPAN * below((end - 1) // _SPAN + 1) + step()) >= end:
            pass
        return value

    stages = 1 + max((generator.stage for generator in generators), default=-1)
    draws = [below(1 << 64) for _ in range(stages * _DRAWS_PER_STAGE)]
    return [
        draws[(stage + 1) * _DRAWS_PER_STAGE - 1] >> low_bit & 0xFFFFFFFF
        for stage, low_bit in generators
    ]
