from typing import Annotated

from dtk.models.files import read_model, write_model


def copy_model(
    model: str, model_out: str, *, binary: Annotated[bool, "Write binary, not text."] = True
) -> None:
    """Copy a model, in binary or as text.

    Either form holds exactly the same parameters.

        dtk copy-model --binary=false exp/mono/final.mdl -
    """
    write_model(model_out, read_model(model), binary)
