"""Says in a person's words where JSON lacks the expected shape. It is imported only once that has happened."""

from collections.abc import Iterator, Sequence
from types import UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

import msgspec
from msgspec import Struct, inspect

_LONGEST_SHOWN = 60


class Fault(NamedTuple):
    reason: str
    keys: Sequence[str]
    """Those that lead to the wrong value."""


def fault_in(value: Any, shape: Any, error: msgspec.ValidationError, keys: Sequence[str] = ()) -> Fault:
    """msgspec's own message leaves out the keys of a dict, such as an agent's name, so this looks for the place."""
    for key, part, inner in _parts(value, shape):
        try:
            msgspec.convert(part, inner, strict=False)
        except msgspec.ValidationError as inner_error:
            return fault_in(part, inner, inner_error, [*keys, key])
    place = f"`{'.'.join(keys)}`" if keys else "it"
    if not (isinstance(value, dict) and _is_struct(shape)):
        return Fault(f"{place} {_demand(value, shape)}", keys)
    fields = msgspec.structs.fields(shape)
    names = [each.encode_name for each in fields]
    if shape.__struct_config__.forbid_unknown_fields and (unknown := [key for key in value if key not in names]):
        known = ", ".join(names) or "none"
        return Fault(f"{place} has the unknown field {unknown[0][:_LONGEST_SHOWN]!r}, and takes: {known}", keys)
    if missing := [each.encode_name for each in fields if each.required and each.encode_name not in value]:
        return Fault(f"`{'.'.join([*keys, missing[0]])}` is missing", keys)
    return Fault(f"in {place}, {error}" if keys else str(error), keys)  # one of our own checks has spoken


def _parts(value: Any, shape: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each with its key and its shape. An item of a list goes by its name, or else by its number."""
    origin, inner = get_origin(shape), get_args(shape)
    if origin in (Annotated, Union, UnionType):
        for each in inner[:1] if origin is Annotated else inner:
            yield from _parts(value, each)
    elif isinstance(value, dict) and _is_struct(shape):
        shapes = {each.encode_name: each.type for each in msgspec.structs.fields(shape)}
        yield from ((key, part, shapes[key]) for key, part in value.items() if key in shapes)
    elif isinstance(value, dict) and origin is dict:
        yield from ((key, part, inner[1]) for key, part in value.items())
    elif isinstance(value, list) and (origin is list or inner[1:] == (...,)):
        for number, part in enumerate(value, 1):
            name = part.get("name") if isinstance(part, dict) else None
            yield name[:_LONGEST_SHOWN] if isinstance(name, str) else f"item {number}", part, inner[0]


def _is_struct(shape: Any) -> bool:
    return isinstance(shape, type) and issubclass(shape, Struct)


def _demand(value: object, shape: Any) -> str:
    """Only a wrong choice is quoted: any other value may be a secret."""
    whole = inspect.type_info(shape)
    wanted, is_choice = list[str](), False
    for kind in whole.types if isinstance(whole, inspect.UnionType) else [whole]:
        match kind:
            case inspect.EnumType() | inspect.LiteralType():
                values = kind.values if isinstance(kind, inspect.LiteralType) else [each.value for each in kind.cls]
                wanted, is_choice = [*wanted, f"one of: {', '.join(map(str, values))}"], isinstance(value, str)
            case inspect.IntType():
                limits = f" from {kind.ge}" * (kind.ge is not None) + f" up to {kind.le}" * (kind.le is not None)
                wanted.append(f"a whole number{limits}")
            case inspect.FloatType():
                wanted.append("a number")
            case inspect.BoolType():
                wanted.append("true or false")
            case inspect.StrType():
                wanted.append("text in quotes" + f" of at most {kind.max_length} characters" * bool(kind.max_length))
            case inspect.CollectionType() | inspect.TupleType():
                wanted.append("a list in [ ]")
            case inspect.DictType() | inspect.StructType():
                wanted.append("keys and values in { }")
    return f"is {str(value)[:_LONGEST_SHOWN]!r}, but " * is_choice + f"must be {' or '.join(wanted)}"
