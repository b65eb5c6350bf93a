"""The decision tree that gives a pdf to each state of a phone in its context, in Kaldi's `tree` format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.hmm.topology import MAX_PHONE, Topology
from dtk.io.files import Name
from dtk.io.stream import Reader, Writer, reading, writing

PDF_CLASS = -1  # The key that asks about the pdf class; keys from 0 ask about a place in the phone window.
MAX_DEPTH = 300
MAX_PDFS = 1_000_000
MAX_ANSWERS = 200_000_000  # questions times phones


@dataclass(frozen=True, eq=False)
class Split:
    """Asks whether the key's value is among `values`."""

    key: int
    values: frozenset[int]
    yes: "Node"
    no: "Node"


@dataclass(frozen=True, eq=False)
class Table:
    """Has a child for each value of the key."""

    key: int
    children: tuple["Node", ...]


Node = Split | Table | int | None  # A leaf is its pdf; None is no answer.


@dataclass(frozen=True, eq=False)
class Tree:
    """A window is `width` phones with the one that is spoken at `centre`. Phone 0 pads an utterance."""

    width: int
    centre: int
    root: Node

    @classmethod
    def monophone(cls, topology: Topology, phone_sets: Iterable[Sequence[int]] | None = None) -> "Tree":
        """A pdf for each pdf class of each set of phones; by default each phone is a set."""
        children: list[Node] = [None] * (max(topology.phones) + 1)
        pdfs = count()
        for phones in [[phone] for phone in topology.phones] if phone_sets is None else phone_sets:
            if unknown := set(phones) - topology.hmms.keys():
                raise DtkError(f"phone {min(unknown)} is in a phone set but not in the topology")
            leaves = tuple(next(pdfs) for _ in range(max(map(topology.num_pdf_classes, phones))))
            for phone in phones:
                children[phone] = Table(PDF_CLASS, leaves)
        return cls(1, 0, Table(0, tuple(children)))

    @cached_property
    def num_pdfs(self) -> int:
        return 1 + max((node for node in self._nodes() if isinstance(node, int)), default=-1)

    def pdfs(self, windows: ArrayLike, pdf_classes: ArrayLike) -> Array:
        """The pdf for each row of `windows` (n, width) with its pdf class (n), or -1 where there is none."""
        keys, children, root = self._answers
        events = np.column_stack((np.reshape(windows, (-1, self.width)), np.asarray(pdf_classes)))
        events = np.minimum(events.astype(np.int32), children.shape[1] - 1)
        at = np.full(len(events), root, np.int32)
        asking = np.flatnonzero(at >= 0)
        while len(asking):
            nodes = at[asking]
            at[asking] = nodes = children[nodes, events[asking, keys[nodes]]]
            asking = asking[nodes >= 0]
        return -2 - at

    def reachable(self, phone: int, pdf_class: int | None = None) -> Iterator[Split | Table | int]:
        """The questions and leaves that a phone can meet in any context, in one pdf class or in all."""
        known = {self.centre: phone, PDF_CLASS: pdf_class}
        stack = [self.root]
        while stack:
            if (node := stack.pop()) is None:
                continue
            yield node
            if isinstance(node, int):
                continue
            if (value := known.get(node.key)) is None:
                stack += _children(node)
            elif isinstance(node, Split):
                stack.append(node.yes if value in node.values else node.no)
            else:
                stack += node.children[value : value + 1]

    def _nodes(self) -> list[Node]:
        nodes = [self.root]
        for node in nodes:
            nodes += _children(node)
        return nodes

    @cached_property
    def _answers(self) -> tuple[Array, Array, int]:
        """Each question's key and its child for every value, then the root. Pdf p is written -2 - p."""
        questions = [node for node in self._nodes() if isinstance(node, Split | Table)]
        numbers = {question: number for number, question in enumerate(questions)}

        def code(node: Node) -> int:
            return -1 if node is None else -2 - node if isinstance(node, int) else numbers[node]

        # The last column stands for all the values that no question names.
        tops = (max(q.values, default=0) if isinstance(q, Split) else len(q.children) for q in questions)
        shape = len(questions), max(tops, default=0) + 2
        if shape[0] * shape[1] > MAX_ANSWERS:
            raise DtkError(f"the tree is too large: {shape[0]} questions about {shape[1]} phones")
        children = np.full(shape, -1, np.int32)
        for row, question in zip(children, questions):
            if isinstance(question, Split):
                row[:] = code(question.no)
                row[list(question.values)] = code(question.yes)
            else:
                row[: len(question.children)] = [code(child) for child in question.children]
        return np.array([question.key for question in questions], np.int32), children, code(self.root)

    @classmethod
    def read(cls, reader: Reader) -> "Tree":
        reader.expect("ContextDependency")
        width, centre = reader.int(), reader.int()
        if not 0 <= centre < width <= 3 or centre > 1 or width - centre > 2:
            raise reader.error(
                f"context width {width} with centre {centre}: dtk takes at most one phone on each side"
            )
        reader.expect("ToPdf")
        root = _read_node(reader, width, MAX_DEPTH)
        reader.expect("EndContextDependency")
        return cls(width, centre, root)

    def write(self, writer: Writer) -> None:
        writer.token("ContextDependency")
        writer.int(self.width)
        writer.int(self.centre)
        writer.token("ToPdf")
        _write_node(writer, self.root)
        writer.token("EndContextDependency")


def read_tree(name: Name) -> Tree:
    with reading(name) as reader:
        return Tree.read(reader)


def write_tree(name: Name, tree: Tree, binary: bool = True) -> None:
    with writing(name, binary=binary) as writer:
        tree.write(writer)


def _children(node: Node) -> tuple[Node, ...]:
    return (
        (node.yes, node.no) if isinstance(node, Split) else node.children if isinstance(node, Table) else ()
    )


def _read_node(reader: Reader, width: int, depth: int) -> Node:
    kind = reader.token()
    if kind == "NULL":
        return None
    if kind not in ("CE", "SE", "TE"):
        raise reader.error(f"expected a tree node, found {kind!r}")
    key = reader.int()
    if kind == "CE":
        if not 0 <= key < MAX_PDFS:
            raise reader.error(f"pdf {key} is not from 0 to {MAX_PDFS}")
        return key
    if not PDF_CLASS <= key < width:
        raise reader.error(f"the tree asks about place {key} in a window of {width} phones")
    if depth == 0:
        raise reader.error(f"the tree is more than {MAX_DEPTH} questions deep")
    if kind == "TE":
        size = reader.int(signed=False)
        reader.expect("(")
        table = Table(key, tuple([_read_node(reader, width, depth - 1) for _ in range(size)]))
        reader.expect(")")
        return table
    values = frozenset(reader.ints().tolist())
    if values and not 0 <= min(values) <= max(values) <= MAX_PHONE:
        raise reader.error(f"the tree asks about a phone that is not from 0 to {MAX_PHONE}")
    reader.expect("{")
    split = Split(key, values, _read_node(reader, width, depth - 1), _read_node(reader, width, depth - 1))
    reader.expect("}")
    return split


def _write_node(writer: Writer, node: Node) -> None:
    if node is None:
        writer.token("NULL")
    elif isinstance(node, int):
        writer.token("CE")
        writer.int(node)
    else:
        writer.token("SE" if isinstance(node, Split) else "TE")
        writer.int(node.key)
        if isinstance(node, Split):
            writer.ints(sorted(node.values))
        else:
            writer.int(len(node.children), signed=False)
        opening, closing = "{}" if isinstance(node, Split) else "()"
        writer.token(opening)
        for child in _children(node):
            _write_node(writer, child)
        writer.token(closing)
        writer.newline()
