// Union-find that any number of lanes may work on at once (Komura 2015). The parents start as 0, 1, 2, ...
// A parent is only ever lowered, so a set's root ends as its least member whatever the order of the work.
//
// They are an array in device memory, unless the including file defines OWN_FOREST and these three.
#ifndef OWN_FOREST
typedef GLOBAL int *Forest;
FUNC int parent_of(Forest forest, int node) { return global_load(forest + node); }
FUNC int lower_parent(Forest forest, int node, int parent) { return global_min(forest + node, parent); }  // the old one
#endif

// It halves the path on its way.
FUNC int root_of(Forest forest, int node) {
  for (int parent = parent_of(forest, node); parent != node;) {
    const int above = parent_of(forest, parent);
    if (above != parent) lower_parent(forest, node, above);
    node = parent, parent = above;
  }
  return node;
}

FUNC void unite(Forest forest, int a, int b) {
  a = root_of(forest, a), b = root_of(forest, b);
  while (a != b) {
    const int higher = max(a, b);
    b = min(a, b);
    // If another lane gave it a parent first, that parent must be joined instead.
    const int before = lower_parent(forest, higher, b);
    a = before == higher ? b : before;
  }
}
