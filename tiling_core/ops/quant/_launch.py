"""What the quantising kernels ask of a launch."""

from tiling_core.model.arith import MIB

# Their tilers write this figure themselves, whatever the platform's system workspace is.
WORKSPACE_BYTES = 16 * MIB
# What a kernel that uses no workspace asks for.
LEAST_WORKSPACE_BYTES = 32
FLOAT_BYTES = 4
