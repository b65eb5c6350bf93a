"""The cases, by group."""

from bench.cases import commands, headline, scaling, training

GROUPS = {each.__name__.rpartition(".")[2]: each.CASES for each in (headline, training, commands, scaling)}
