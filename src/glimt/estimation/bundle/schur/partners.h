// The column of `other` in a photo's row of blocks. `partners` lists `across` photos a row, in order; null means all.
FUNC int column_of(GLOBAL const int *partners, int across, int photo, int other) {
  if (!partners) return other;
  int first = 0;
  for (int count = across; count > 1; count -= count / 2) first += partners[(i64)photo * across + first + count / 2] <= other ? count / 2 : 0;
  return first;
}
