// The mean of each voxel's rows of `values`, which are DIM wide. Place i of `order` starts voxel
// voxels[i] if voxels[i + 1] is the next number; that place's lane sums the voxel, in order.
// With `unit`, the values are normals: NaN ones do not count, and the mean is scaled to length 1.
// A team takes TILE places.
#include "spatial/real.h"

KERNEL(voxel_means)(GLOBAL const REAL *restrict values, GLOBAL const int *restrict order,
                    GLOBAL const i64 *restrict voxels, GLOBAL REAL *restrict means, int count,
                    int unit) {
  FOR_TEAM(j, min(TILE, count - TILE_X * TILE)) {
    const int first = TILE_X * TILE + j;
    const i64 voxel = voxels[first];
    if (voxels[first + 1] == voxel) continue;
    // Summing from the first row, with Kahan's compensation, stays exact far from the origin.
    Real base[DIM], sum[DIM], lost[DIM], length = 0;
    UNROLLED(a, DIM) base[a] = unit ? 0 : values[(i64)order[first] * DIM + a], sum[a] = lost[a] = 0;
    int i = first;
    for (; i < count && voxels[i + 1] == voxel + 1; i++) UNROLLED(a, DIM) {
      const Real value = values[(i64)order[i] * DIM + a];
      const Real step = (value == value ? value - base[a] : 0) - lost[a], next = sum[a] + step;
      lost[a] = next - sum[a] - step;
      sum[a] = next;
    }
    UNROLLED(a, DIM) length += sum[a] * sum[a];
    UNROLLED(a, DIM) {
      const Real mean = base[a] + sum[a] / (unit ? sqrt(length) : (Real)(i - first));
      means[voxel * DIM + a] = mean == mean ? mean : NOT_A_NUMBER;
    }
  }
}
