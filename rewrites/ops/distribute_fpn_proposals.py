"""distribute_fpn_proposals as one sort by level.

rois [R, 4] ─ each one's level ─ its rank by (level, place)    →    each level's rois, padded to R;
                                                                    their counts; the restore index
"""

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from ..padding.markers import prefix_sums, trim, untrim


def lower(b: Builder, op: Op) -> list[Value]:
    (given, counts), attrs = op.inputs, op.attrs
    levels, most = attrs["max_level"] - attrs["min_level"] + 1, b.largest(untrim(b, given)[0], 0)
    rois, places = b.pad_to(untrim(b, given)[0], 0, most), b.arange(most)
    sides = rois[:, 2:] - rois[:, :2]
    area = b.where(
        sides.min(1) < 0, 0, (sides[:, 0] + attrs["pixel_offset"]) * (sides[:, 1] + attrs["pixel_offset"])
    )
    relative = b.op("Sqrt", area) / attrs["refer_scale"] + 1e-6
    # Comparing with powers of two is exact where a logarithm is not.
    steps = 2.0 ** (np.arange(attrs["min_level"], attrs["max_level"] + 1) - attrs["refer_level"])
    level = b.maximum((relative[:, None] >= steps).astype(np.float32).sum(1) - 1, 0)
    level = b.where(places < given.dim(0), level, levels)

    key = level * most + places.astype(np.float32)
    order = b.top_k(-key, most)[1]
    restore = b.top_k(-order.astype(np.float32), most)[1].astype(np.int32)[:, None]
    member = level.equals(np.arange(levels)[:, None]).astype(np.float32)
    totals = member.sum(1).astype(np.int64)
    firsts = prefix_sums(b, totals)
    by_level = [
        trim(
            b,
            rois.take(order.take(b.minimum(firsts[n] + places, most - 1), 0), 0),
            {0: b.bounded(totals[n], most)},
        )
        for n in range(levels)
    ]
    counts = b.vector([given.dim(0)]) if counts is None else counts.reshape(-1).astype(np.int64)
    within = places[:, None] - prefix_sums(b, counts)
    per_image = (member @ ((within >= 0) & (within < counts)).astype(np.float32)).astype(np.int32)
    level_counts = [b.bounded(per_image[n], most) for n in range(len(op.results) - levels - 1)]
    return [*by_level, *level_counts, trim(b, restore, {0: b.value(given.dim(0), np.int64)})]


def reference(
    rois: np.ndarray,
    counts: np.ndarray | None,
    *,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: int,
) -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray]:
    sides = rois[:, 2:] - rois[:, :2]
    area = np.where((sides < 0).any(axis=1), 0, (sides + pixel_offset).prod(axis=1))
    level = np.floor(np.log2(np.sqrt(area) / refer_scale + 1e-6) + refer_level).clip(min_level, max_level)
    counts = np.array([len(rois)]) if counts is None else counts.ravel()
    images, levels = np.repeat(range(len(counts)), counts), range(min_level, max_level + 1)
    return (
        [rois[level == n] for n in levels],
        [np.bincount(images[level == n], minlength=len(counts)).astype(np.int32) for n in levels],
        level.argsort(kind="stable").argsort().astype(np.int32)[:, None],
    )


DISTRIBUTE_FPN_PROPOSALS = Rewrite(
    "distribute_fpn_proposals",
    ("paddle::distribute_fpn_proposals",),
    lower,
    "a sort by level, with padded rows",
    reference,
    decodes_boxes=True,
)
