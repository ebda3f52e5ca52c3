// What weigh_fits.c leaves for each test: a matrix, and then these.
#include "estimation/ransac/two_view.h"

#define WEIGHT_INLIERS 9
#define WEIGHT_DISTINCT 10  // inliers that repeat no other's point; from the sample, if there are many matches
#define WEIGHT_EVIDENCE 11  // in bits
#define WEIGHT 12
#define MOST_SEARCHED 20  // log2 of the matrices that a search, with its refining, may be worth
