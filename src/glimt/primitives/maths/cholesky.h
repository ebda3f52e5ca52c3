// The blocked Cholesky factorization A = L L' of a large matrix. Its side is a multiple of PANEL.
//
// The factor is stored as a square of the same size: L below the diagonal tiles, and L' above them, so that
// both substitutions read along rows. A diagonal tile holds the inverse of L's tile, mirrored likewise.
#include "primitives/maths/real.h"

#define PANEL 32  // as in cholesky.py
