// Union-find that any number of lanes may work on at once (Komura 2015). `parents` starts as 0, 1, 2, ...
// A parent is only ever lowered, so a set's root ends as its least member whatever the order of the work.

FUNC int parent_of(GLOBAL int *parents, int node) { return global_min(parents + node, LARGEST_INT); }

// It halves the path on its way.
FUNC int root_of(GLOBAL int *parents, int node) {
  for (int parent = parent_of(parents, node); parent != node;) {
    const int above = parent_of(parents, parent);
    if (above != parent) global_min(parents + node, above);
    node = parent, parent = above;
  }
  return node;
}

FUNC void unite(GLOBAL int *parents, int a, int b) {
  a = root_of(parents, a), b = root_of(parents, b);
  while (a != b) {
    const int higher = max(a, b);
    b = min(a, b);
    // If another lane gave it a parent first, that parent must be joined instead.
    const int before = global_min(parents + higher, b);
    a = before == higher ? b : before;
  }
}
