from typing import Annotated

from dtk.core.errors import naming
from dtk.models.combination import Combination
from dtk.models.files import read_model, write_model


def combine_models(
    first: str,
    second: str,
    model_out: str,
    *,
    weight: Annotated[float, "The second model's share of each log score."] = 0.5,
) -> None:
    """Make a model whose log scores are a weighted mean of two models', such as an HMM's and an MEMM's.

    They must share a tree and features. Decode the result with the first model's graph.

        dtk combine-models --weight=0.7 exp/mono/final.mdl exp/memm/final.mdl both.mdl
    """
    parts = read_model(first), read_model(second)
    with naming(f"{first} with {second}"):
        combined = Combination(*parts, weight)
    write_model(model_out, combined)
