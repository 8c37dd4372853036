"""share_data, which only gives a tensor a second name. Export has already followed writes through both names.

x ─ share_data    →    x
"""

from ..core.rewrite import Rewrite

SHARE_DATA = Rewrite(
    "share_data",
    ("paddle::share_data", "paddle::share_data_"),
    lambda b, op: op.inputs[0],
    "nothing",
    lambda x: x,
)
