// Two copies of words in one launch, since on a GPU the host's time for a launch exceeds the copy's.
// A team takes TILE words of the copy that TILE_Y names.
KERNEL(copy_views)(GLOBAL const float *first, GLOBAL float *first_target, int first_count, GLOBAL const float *second,
                   GLOBAL float *second_target, int second_count) {
  GLOBAL const u32 *source = (GLOBAL const u32 *)(TILE_Y ? second : first) + TILE_X * TILE;
  GLOBAL u32 *target = (GLOBAL u32 *)(TILE_Y ? second_target : first_target) + TILE_X * TILE;
  FOR_TEAM(i, min(TILE, (TILE_Y ? second_count : first_count) - TILE_X * TILE)) target[i] = source[i];
}
