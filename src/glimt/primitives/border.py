"""Border modes, numbered as in border.h."""

MODES = ("nearest", "reflect", "mirror", "wrap", "constant")
MIRROR = MODES.index("mirror")
CONSTANT = MODES.index("constant")
