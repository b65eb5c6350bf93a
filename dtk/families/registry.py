"""The families, by the names that options and model files use."""

from typing import Literal

from dtk.families.diagonal import DiagonalGaussian
from dtk.families.dirichlet import Dirichlet
from dtk.families.exponential import Exponential
from dtk.families.family import Family
from dtk.families.full import FullGaussian
from dtk.families.multinomial import Multinomial
from dtk.families.poisson import Poisson

FamilyName = Literal["diag", "full", "multinomial", "poisson", "exponential", "dirichlet"]
FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (DiagonalGaussian, FullGaussian, Multinomial, Poisson, Exponential, Dirichlet)
}
