"""Parses Kubernetes quantities, so that 1Gi and 1024Mi compare equal."""

import re
from decimal import Decimal

from postrender.yaml_io.fields import Field

_FACTORS = {
    "": Decimal(1),
    "m": Decimal("0.001"),
    **{unit: Decimal(1000**power) for power, unit in enumerate("kMGTPE", 1)},
    **{f"{unit}i": Decimal(1024**power) for power, unit in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(r"(\+?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?)([a-zA-Z]*)", re.ASCII)


def parse_quantity(field: Field) -> Decimal:
    """Return the quantity in `field` in base units, or zero if `field` is unset."""
    match = _QUANTITY.fullmatch(field.as_str("0").strip())
    if not match or match[2] not in _FACTORS:
        raise field.make_error("is not a quantity, such as 10Gi")
    return Decimal(match[1]) * _FACTORS[match[2]]
