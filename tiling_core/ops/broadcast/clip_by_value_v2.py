"""ClipByValueV2: two templates of its own, and then the direct broadcast."""

from tiling_core.ops.broadcast._clip import declare_clip

OPERATOR = declare_clip(__file__)
