// Puts the `count[0]` hashed features, which come strongest first, into the tables of places.h. One team does it all.
#include "pipelines/tracking/places/places.h"

KERNEL(fill_signature)(GLOBAL const u32 *restrict hashes, GLOBAL const int *restrict count, GLOBAL u32 *restrict signature) {
  SHARED int strongest[BUCKETS];
  FOR_TEAM(bucket, BUCKETS) strongest[bucket] = LARGEST_INT;
  team_sync();
  FOR_TEAM(i, count[0]) UNROLLED(table, TABLES) {
    const int bucket = table * 256 + (hashes[i * HASH_WORDS + HASH_BUCKETS] >> 8 * table & 255);
    shared_min(strongest + bucket, i);
  }
  team_sync();
  FOR_TEAM(bucket, BUCKETS) {
    const int i = strongest[bucket];
    signature[bucket] = i == LARGEST_INT ? 0 : hashes[i * HASH_WORDS + HASH_LOW];
    signature[BUCKETS + bucket] = i == LARGEST_INT ? 0 : hashes[i * HASH_WORDS + HASH_HIGH];
  }
}
