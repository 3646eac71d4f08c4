"""Digests: which are wanted, and the lists that carry their samples."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from finsy.proto import p4d, p4i, p4r

from rdcommon.errors import quoted
from rdswitch.compiler import Program
from rdswitch.compiler.program import LearnList
from rdswitch.compiler.reading import find, located
from rdswitch.core import Core
from rdswitch.p4runtime.status import check_presence, encode, invalid, not_found

_MAX_UNACKNOWLEDGED_LISTS = 4096

Sample = tuple[int, ...]


@dataclass
class _Digest:
    id: int
    learn_list: LearnList
    is_single: bool
    config: p4r.DigestEntry.Config | None = None
    unacknowledged: dict[int, tuple[int, list[Sample]]] = field(default_factory=dict)
    """Each list's expiry time and samples, by list ID, oldest first."""
    held: set[Sample] = field(default_factory=set)
    """The samples in those lists, which are not sent again."""

    def release(self, list_id: int) -> None:
        _, samples = self.unacknowledged.pop(list_id, (0, []))
        self.held.difference_update(samples)

    def expire(self, now_ns: int) -> None:
        while self.unacknowledged:
            list_id, (expiry_ns, _) = next(iter(self.unacknowledged.items()))
            if expiry_ns > now_ns and len(self.unacknowledged) < _MAX_UNACKNOWLEDGED_LISTS:
                return
            self.release(list_id)

    def data(self, sample: Sample) -> p4d.P4Data:
        words = iter(sample)
        members = [
            p4d.P4Data(bitstring=encode(next(words) << 64 | next(words) if n == 2 else next(words)))
            for n in self.learn_list.word_counts
        ]
        if self.is_single and members:
            return members[0]
        return p4d.P4Data(struct=p4d.P4StructLike(members=members))


class Digests:
    """Samples go out as soon as they are taken, which any max_timeout_ns allows."""

    def __init__(
        self, core: Core, p4info: p4i.P4Info, program: Program, clock_ns: Callable[[], int]
    ) -> None:
        self._core = core
        self._clock_ns = clock_ns
        self._list_ids = itertools.count(1)
        self._digests: dict[int, _Digest] = {}
        for info in p4info.digests:
            with located(f"P4Info digest {quoted(info.preamble.name)}"):
                fields = find(program.learn_lists, info.preamble.name, "learn list in the JSON")
                is_single = info.type_spec.HasField("bitstring")
                self._digests[info.preamble.id] = _Digest(info.preamble.id, fields, is_single)

    def write(self, kind: int, message: p4r.DigestEntry) -> None:
        digest = self._find(message.digest_id)
        check_presence(kind, digest.config is not None, f"the entry of digest {digest.id}")
        config = message.config
        if kind == p4r.Update.DELETE:
            self._digests[digest.id] = _Digest(digest.id, digest.learn_list, digest.is_single)
        elif min(config.max_timeout_ns, config.max_list_size, config.ack_timeout_ns) < 0:
            raise invalid("a digest's timeouts and list size cannot be negative")
        else:
            digest.config = p4r.DigestEntry.Config()
            digest.config.CopyFrom(config)
        self._core.watch_digests(any(one.config is not None for one in self._digests.values()))

    def read(self, wanted: p4r.DigestEntry) -> Iterator[p4r.Entity]:
        for digest in (
            [self._find(wanted.digest_id)] if wanted.digest_id else self._digests.values()
        ):
            if digest.config is not None:
                entry = p4r.DigestEntry(digest_id=digest.id, config=digest.config)
                yield p4r.Entity(digest_entry=entry)

    def acknowledge(self, ack: p4r.DigestListAck) -> None:
        if ack.digest_id in self._digests:
            self._digests[ack.digest_id].release(ack.list_id)

    def take(self) -> Iterator[p4r.DigestList]:
        taken = list(self._core.take_digests())
        now_ns = self._clock_ns()
        for digest in self._digests.values():
            if digest.config is None:
                continue
            digest.expire(now_ns)
            ours = (sample[1:] for sample in taken if sample[0] == digest.learn_list.id)
            fresh = [sample for sample in dict.fromkeys(ours) if sample not in digest.held]
            size = digest.config.max_list_size or len(fresh) or 1
            for start in range(0, len(fresh), size):
                samples, list_id = fresh[start : start + size], next(self._list_ids)
                digest.unacknowledged[list_id] = (now_ns + digest.config.ack_timeout_ns, samples)
                digest.held.update(samples)
                data = map(digest.data, samples)
                yield p4r.DigestList(
                    digest_id=digest.id, list_id=list_id, data=data, timestamp=now_ns
                )

    def _find(self, digest_id: int) -> _Digest:
        if digest_id not in self._digests:
            raise not_found(f"there is no digest with ID {digest_id}")
        return self._digests[digest_id]
