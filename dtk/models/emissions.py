"""Mixtures in a model file: Kaldi's layout for diagonal Gaussians, and dtk's for the other families."""

import numpy as np

from dtk.core.arrays import Array, offsets_of
from dtk.families.diagonal import DiagonalGaussian
from dtk.families.mixtures import Mixtures
from dtk.families.registry import FAMILIES
from dtk.io.stream import Reader, Writer

KALDI_OPENING = "<DIMENSION>"
DTK_OPENING = "<DtkMixtures>"
_VERSION = 1


def read_mixtures(reader: Reader) -> Mixtures:
    return _read_kaldi(reader) if reader.peek_token() == KALDI_OPENING else _read_dtk(reader)


def write_mixtures(writer: Writer, mixtures: Mixtures) -> None:
    if isinstance(mixtures.family, DiagonalGaussian):
        _write_kaldi(writer, mixtures, mixtures.family)
    else:
        _write_dtk(writer, mixtures)


def _labelled_int(reader: Reader, token: str) -> int:
    reader.expect(token)
    return reader.int()


def _read_kaldi(reader: Reader) -> Mixtures:
    dim, num_pdfs = _labelled_int(reader, KALDI_OPENING), _labelled_int(reader, "<NUMPDFS>")
    if num_pdfs < 1:
        raise reader.error("the model has no pdfs")
    weights, scaled_means, precisions = zip(*(_read_kaldi_pdf(reader, pdf, dim) for pdf in range(num_pdfs)))
    family = DiagonalGaussian(dim)
    with np.errstate(all="ignore"):
        stored = (np.concatenate(each, dtype=np.float32) for each in (scaled_means, precisions))
        parameters = family.from_kaldi(*stored)
    return Mixtures(family, parameters, np.concatenate(weights), offsets_of([len(each) for each in weights]))


def _read_kaldi_pdf(reader: Reader, pdf: int, dim: int) -> tuple[Array, Array, Array]:
    reader.expect("<DiagGMM>")
    if reader.peek_token() == "<GCONSTS>":  # They follow from the rest.
        reader.token()
        reader.vector()
    reader.expect("<WEIGHTS>")
    weights = reader.vector()
    reader.expect("<MEANS_INVVARS>")
    scaled_means = reader.matrix()
    reader.expect("<INV_VARS>")
    precisions = reader.matrix()
    reader.expect("</DiagGMM>")
    if not scaled_means.shape == precisions.shape == (len(weights), dim):
        raise reader.error(f"pdf {pdf} does not hold {len(weights)} Gaussians of dimension {dim}")
    return weights, scaled_means, precisions


def _write_kaldi(writer: Writer, mixtures: Mixtures, family: DiagonalGaussian) -> None:
    scaled_means, precisions = family.to_kaldi(mixtures.parameters)
    uncentred = DiagonalGaussian(family.dim)
    constants = (np.log(mixtures.weights) - uncentred.log_normaliser(mixtures.parameters)).astype(np.float32)
    weights, offsets = mixtures.weights.astype(np.float32), mixtures.offsets.tolist()
    for token, value in (KALDI_OPENING, family.dim), ("<NUMPDFS>", mixtures.num_pdfs):
        writer.token(token)
        writer.int(value)
    for own in map(slice, offsets, offsets[1:]):
        writer.token("<DiagGMM>")
        writer.newline()
        writer.token("<GCONSTS>")
        writer.vector(constants[own])
        writer.token("<WEIGHTS>")
        writer.vector(weights[own])
        writer.token("<MEANS_INVVARS>")
        writer.matrix(scaled_means[own])
        writer.token("<INV_VARS>")
        writer.matrix(precisions[own])
        writer.token("</DiagGMM>")
        writer.newline()


def _read_dtk(reader: Reader) -> Mixtures:
    reader.expect_version(DTK_OPENING, _VERSION)
    reader.expect("<Family>")
    if (name := reader.token()) not in FAMILIES:
        raise reader.error(f"{name!r} is not one of the families {', '.join(FAMILIES)}")
    dim = _labelled_int(reader, "<Dimension>")
    reader.expect("<Sizes>")
    sizes = reader.ints()
    reader.expect("<Weights>")
    weights = reader.vector()
    reader.expect("<Parameters>")
    parameters = reader.matrix()
    reader.expect("</DtkMixtures>")
    return Mixtures(FAMILIES[name].of_shape(dim, parameters.shape[1]), parameters, weights, offsets_of(sizes))


def _write_dtk(writer: Writer, mixtures: Mixtures) -> None:
    writer.token(DTK_OPENING)
    writer.int(_VERSION)
    writer.token("<Family>")
    writer.token(mixtures.family.name)
    writer.token("<Dimension>")
    writer.int(mixtures.family.dim)
    writer.newline()
    writer.token("<Sizes>")
    writer.ints(mixtures.sizes)
    writer.token("<Weights>")
    writer.vector(mixtures.weights.astype(np.float32))
    writer.token("<Parameters>")
    writer.matrix(mixtures.parameters)
    writer.token("</DtkMixtures>")
    writer.newline()
