// The bins of the upper levels' histograms on a GPU. bins.cpu.h has the CPU's.
//
// Along each axis, the bins lie between splitters, which are quantiles of the whole cloud, as in a sample sort.
// Ties go by index. So whatever the points are, a bin holds about one in BINS of them, and no more of one node's.
// An axis's splitters form a search tree: the root is 1, and i has the children 2i and 2i + 1.

// Where the splitter that starts a bin lies in that tree. The first bin has none.
FUNC int splitter_of(int bin) { return (BINS + bin) >> (lowest_bit(bin) + 1); }

// Among the splitters of one axis.
FUNC int bin_of(IN_SHARED const Pivot *splitters, Bits key, int index) {
  int node = 1;
  UNROLLED(level, BIN_BITS) node = 2 * node + goes_right(key, index, pivot_at(splitters[node].key, splitters[node].tied_from));
  return node - BINS;
}

// The pivot that has this bin and the later ones on its right. `bin` may be BINS.
FUNC Pivot start_of_bin(GLOBAL const Pivot *splitters, GLOBAL const Cut *cut, int bin) {
  if (bin == 0) return pivot_at(0, 0);
  if (bin == BINS) return pivot_at(LAST_KEY, LARGEST_INT);
  return splitters[cut->axis * BINS + splitter_of(bin)];
}
