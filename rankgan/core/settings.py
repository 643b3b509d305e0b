"""The base of all settings, and validation errors that name the key."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from rankgan.core.errors import UserError, suggest

# Our generators: the name of a file in models/generators, and its class. Any other is a hub model.
BUILT_IN_GENERATORS = {
    "lstm": "LSTMPolicy",
    "transformer": "TransformerPolicy",
    "relational": "RelationalPolicy",
    "leaked": "LeakedPolicy",
}
Dropout = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Settings(BaseModel):
    """Frozen, and refuses unknown keys. Each subclass lives beside what it configures."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                context = {"key": str(key), "hint": suggest(key, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key; {hint}", context)
        return values

    @classmethod
    def parse(cls, where: str, values: Any) -> Self:
        """Validate `values`, which came from the key or file `where`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise UserError(f"{where}{describe(error)[1]}") from None


S = TypeVar("S", bound=Settings)


def plain(value: Any) -> Any:
    """A default as params.yaml writes it: a list's blocks lack their own defaults."""
    if isinstance(value, Settings):
        return value.model_dump(mode="json", exclude_unset=True)
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return list(map(plain, value)) if isinstance(value, tuple) else value


def describe(error: ValidationError) -> tuple[list[str], str]:
    """The path of the first bad key, and '.that.path: what is wrong'."""
    first = error.errors()[0]
    path = [str(part) for part in first["loc"]]
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] == "unknown_key":
        path.append(first["ctx"]["key"])
    elif not isinstance(first["input"], dict):
        message += f" (got {first['input']!r:.60})"
    return path, "".join(f".{part}" for part in path) + f": {message}"
