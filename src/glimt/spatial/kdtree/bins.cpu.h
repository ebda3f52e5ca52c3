// The bins of the upper levels' histograms on the CPU: equal parts of a node's range of keys, so that a key's bin costs
// one shift. One thread selects from a crowded bin, but on a CPU that leaves few others idle.
FUNC int bin_of(const Cut *cut, Bits key) { return (key - cut->low) >> cut->shift; }

FUNC Pivot start_of_bin(const Pivot *splitters, const Cut *cut, int bin) {
  const bool overflows = bin > (LAST_KEY - cut->low) >> cut->shift;
  return pivot_at(overflows ? LAST_KEY : cut->low + ((Bits)bin << cut->shift) - 1, LARGEST_INT);
}
