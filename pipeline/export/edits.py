"""What a user may change in a model on its way out: where it ends, and the settings of its NMS."""

import difflib
from collections.abc import Iterable

from pydantic import BaseModel, Field

from ..errors import BadInputError

NMS_OPS = ("multiclass_nms3", "matrix_nms")


class Edits(BaseModel, frozen=True):
    outputs: tuple[str, ...] = ()
    """Tensors or ops, by name, that take the place of the model's outputs."""
    before_nms: bool = False
    """The last NMS's inputs take that place."""
    score_threshold: float | None = None
    nms_threshold: float | None = Field(default=None, ge=0, le=1)
    nms_top_k: int | None = Field(default=None, ge=-1)
    keep_top_k: int | None = Field(default=None, ge=-1)

    @property
    def nms_attributes(self) -> dict[str, float]:
        return self.model_dump(exclude={"outputs", "before_nms"}, exclude_none=True)

    def require_nms(self, attributes: Iterable[str] | None) -> None:
        """`attributes` are those of the model's last NMS, or None if it has none."""
        if attributes is None and (self.before_nms or self.nms_attributes):
            raise BadInputError("The model has no NMS. Leave out --nms none and the NMS settings.")
        if foreign := sorted(self.nms_attributes.keys() - set(attributes or ())):
            raise BadInputError(
                f"The model's NMS has no {foreign[0]}. Leave out --{foreign[0].replace('_', '-')}."
            )


def no_such_tensor(name: str, known: Iterable[str]) -> BadInputError:
    close = difflib.get_close_matches(name, list(known), 3, 0.4)
    hint = f"Did you mean {' or '.join(close)}? " if close else ""
    return BadInputError(
        f"--outputs names {name}, which the model lacks. {hint}"
        "`paddle2trt inspect --tensors` lists the names."
    )
