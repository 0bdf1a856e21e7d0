"""How frames are scaled for the network and how its cells stand for boxes.

Training and detection must agree on these, so both take them from here.
"""

STRIDE_PX = 8
ALIGN_PX = 16  # the network's coarsest stride; its input is a multiple of this

# A cell holds a logit, then its box's offset in widths and heights, then the box's log sides.
# The steps bring all five into ±OUTPUT_RANGE, so that they can share one int8 scale.
OUTPUT_RANGE = 8.0
OFFSET_STEP = 0.08
LOG_SIDE_STEP = 0.3
USUAL_SIDE_PX = 36.0

# Insects longer than this are left to a pass over the frame shrunk by PYRAMID_STEP.
HANDOVER_PX = 120
PYRAMID_STEP = 4
