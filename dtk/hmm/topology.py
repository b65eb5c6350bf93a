"""The shape of each phone's HMM, and Kaldi's `topo` format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dtk.core.errors import DtkError
from dtk.io.files import Name
from dtk.io.stream import Reader, Writer, reading, writing

MAX_PHONE = 30_000
MAX_STATES = 1_000
NO_PDF = -1


@dataclass(frozen=True)
class HmmState:
    """A state emits one frame from its pdf class on taking any of its arcs, each a (state, probability)."""

    pdf_class: int = NO_PDF
    arcs: tuple[tuple[int, float], ...] = ()


# A path enters at state 0 and leaves by the last, which emits nothing and has no arcs. State 0 may emit
# nothing too: then its arcs are a fixed initial distribution.
PhoneHmm = tuple[HmmState, ...]


def entry_probabilities(hmm: PhoneHmm) -> dict[int, float]:
    """The states that may emit a phone's first frame, each with its probability."""
    return dict(hmm[0].arcs) if hmm[0].pdf_class == NO_PDF else {0: 1.0}


def left_to_right(num_states: int, self_loop: float = 0.75) -> PhoneHmm:
    """Each state repeats or hands over to the next."""
    states = (HmmState(s, ((s, self_loop), (s + 1, 1 - self_loop))) for s in range(num_states))
    return (*states, HmmState())


def ergodic(num_states: int) -> PhoneHmm:
    """Any state may come first, follow any other, or come last."""
    entry = HmmState(NO_PDF, _equally_to(range(1, num_states + 1)))
    onward = _equally_to(range(1, num_states + 2))
    return (entry, *(HmmState(s, onward) for s in range(num_states)), HmmState())


def silence_hmm(num_states: int) -> PhoneHmm:
    """Kaldi's silence: fully connected between a first and a last state, and three frames at the least."""
    if num_states < 3:
        return left_to_right(num_states)
    last = num_states - 1
    middle = (HmmState(s, _equally_to(range(1, num_states))) for s in range(1, last))
    return (HmmState(0, _equally_to(range(last))), *middle, *left_to_right(num_states)[last:])


def _equally_to(states: Sequence[int]) -> tuple[tuple[int, float], ...]:
    return tuple((state, 1 / len(states)) for state in states)


@dataclass(frozen=True)
class Topology:
    """The HMM of each phone id, as in `Topology({1: silence_hmm(5), 2: left_to_right(3)})`."""

    hmms: Mapping[int, PhoneHmm]

    def __post_init__(self) -> None:
        if fault := _fault(self.hmms):
            raise DtkError(fault)

    @property
    def phones(self) -> list[int]:
        return sorted(self.hmms)

    def num_pdf_classes(self, phone: int) -> int:
        return 1 + max(state.pdf_class for state in self.hmms[phone])

    def groups(self) -> dict[PhoneHmm, list[int]]:
        """The phones of each distinct HMM."""
        return _groups(self.hmms)

    @classmethod
    def read(cls, reader: Reader) -> "Topology":
        reader.expect("<Topology>")
        hmms = _read_binary(reader) if reader.binary else _read_text(reader)
        reader.expect("</Topology>")
        if fault := _fault(hmms):
            raise reader.error(fault)
        return cls(hmms)

    def write(self, writer: Writer) -> None:
        writer.token("<Topology>")
        (_write_binary if writer.binary else _write_text)(self, writer)
        writer.token("</Topology>")
        writer.newline()


def read_topology(name: Name) -> Topology:
    with reading(name) as reader:
        return Topology.read(reader)


def write_topology(name: Name, topology: Topology) -> None:
    with writing(name, binary=False) as writer:
        topology.write(writer)


def _groups(hmms: Mapping[int, PhoneHmm]) -> dict[PhoneHmm, list[int]]:
    groups: dict[PhoneHmm, list[int]] = {}
    for phone in sorted(hmms):
        groups.setdefault(hmms[phone], []).append(phone)
    return groups


def _fault(hmms: Mapping[int, PhoneHmm]) -> str | None:
    if not hmms or min(hmms) < 1 or max(hmms) > MAX_PHONE:
        return f"a topology needs phones, with ids from 1 to {MAX_PHONE}"
    for hmm, phones in _groups(hmms).items():
        if fault := _hmm_fault(hmm):
            return f"the HMM of phone {phones[0]} {fault}"
    return None


def _hmm_fault(hmm: PhoneHmm) -> str | None:
    if not 2 <= len(hmm) <= MAX_STATES + 2:
        return f"must have from 1 to {MAX_STATES} emitting states"
    if hmm[-1] != HmmState():
        return "must end in a state with no pdf class and no transitions"
    first = int(hmm[0].pdf_class == NO_PDF)
    classes = {state.pdf_class for state in hmm[first:-1]}
    if not classes or classes != set(range(len(classes))):
        return "must number its pdf classes from 0, and give one to every state between the first and last"
    for number, state in enumerate(hmm[:-1]):
        targets = {target for target, _ in state.arcs}
        end = len(hmm) - (number < first)
        if len(targets) < len(state.arcs) or not all(first <= target < end for target in targets):
            return f"has a repeated or impossible transition from state {number}"
        if targets <= {number} or not all(0 < probability <= 1 for _, probability in state.arcs):
            return f"needs a way out of state {number}, and probabilities above 0 and at most 1"
    return None


_SEPARATE_LOOPS = "separate self-loop pdf classes (Kaldi's chain models) are not supported"


def _read_binary(reader: Reader) -> dict[int, PhoneHmm]:
    phones, entry_of = reader.ints().tolist(), reader.ints().tolist()
    if (count := reader.int()) == -1:
        raise reader.error(_SEPARATE_LOOPS)

    def state() -> HmmState:
        return HmmState(reader.int(), tuple((reader.int(), reader.float()) for _ in range(reader.int())))

    entries = [tuple(state() for _ in range(reader.int())) for _ in range(count)]
    if not all(0 <= phone < len(entry_of) and 0 <= entry_of[phone] < count for phone in phones):
        raise reader.error("the topology lists a phone without an HMM")
    return {phone: entries[entry_of[phone]] for phone in phones}


def _read_text(reader: Reader) -> dict[int, PhoneHmm]:
    def comes(token: str) -> bool:
        return reader.peek_token() == token and bool(reader.token())

    hmms: dict[int, PhoneHmm] = {}
    while comes("<TopologyEntry>"):
        reader.expect("<ForPhones>")
        phones: list[int] = []
        states: list[HmmState] = []
        while not comes("</ForPhones>"):
            phones.append(reader.int())
        while comes("<State>"):
            if reader.int() != len(states):
                raise reader.error("an HMM's states must be numbered in order from 0")
            if comes("<ForwardPdfClass>"):
                raise reader.error(_SEPARATE_LOOPS)
            pdf_class, arcs = reader.int() if comes("<PdfClass>") else NO_PDF, []
            while comes("<Transition>"):
                arcs.append((reader.int(), reader.float()))
            reader.expect("</State>")
            states.append(HmmState(pdf_class, tuple(arcs)))
        reader.expect("</TopologyEntry>")
        if repeated := hmms.keys() & phones:
            raise reader.error(f"phone {min(repeated)} has two HMMs")
        hmms |= dict.fromkeys(phones, tuple(states))
    return hmms


def _write_binary(topology: Topology, writer: Writer) -> None:
    groups = topology.groups()
    entry_of = {phone: entry for entry, phones in enumerate(groups.values()) for phone in phones}
    writer.ints(topology.phones)
    writer.ints([entry_of.get(phone, -1) for phone in range(max(entry_of) + 1)])
    writer.int(len(groups))
    for hmm in groups:
        writer.int(len(hmm))
        for state in hmm:
            writer.int(state.pdf_class)
            writer.int(len(state.arcs))
            for target, probability in state.arcs:
                writer.int(target)
                writer.float(probability)


def _write_text(topology: Topology, writer: Writer) -> None:
    lines = [""]
    for hmm, phones in topology.groups().items():
        lines += ["<TopologyEntry>", "<ForPhones>", " ".join(map(str, phones)), "</ForPhones>"]
        for number, state in enumerate(hmm):
            pdf_class = "" if state.pdf_class == NO_PDF else f"<PdfClass> {state.pdf_class} "
            arcs = "".join(f"<Transition> {target} {probability:.9g} " for target, probability in state.arcs)
            lines.append(f"<State> {number} {pdf_class}{arcs}</State>")
        lines.append("</TopologyEntry>")
    writer.raw("\n".join([*lines, ""]).encode())
