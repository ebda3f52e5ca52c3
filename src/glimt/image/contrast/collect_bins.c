// Histogram TILE_X as 64-bit counts. With `levels`, the counts are of that many levels from `lowest` up, and each bin
// adds up those from its edge to the next. The edges are then whole numbers.
KERNEL(collect_bins)(GLOBAL const u32 *restrict counts, GLOBAL const float *restrict edges, GLOBAL i64 *restrict dst,
                     int bins, int levels, int lowest) {
  counts += (i64)TILE_X * (levels ? levels : bins);
  FOR_X(bin, bins) {
    const int start = levels ? (int)edges[bin] - lowest : bin;
    const int end = levels ? (int)edges[bin + 1] - lowest : bin + 1;
    i64 total = 0;
    for (int k = start; k < end; k++) total += counts[k];
    dst[(i64)TILE_X * bins + bin] = total;
  }
}
