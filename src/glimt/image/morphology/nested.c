// Erodes or dilates on a GPU by a footprint whose rows are nested: each holds the columns of all shorter ones, as in a
// disk, a diamond or a cross. So one chain of minima along a row of the image, in the order of COLUMNS, serves them
// all: the footprint's row j takes the first LENGTHS[j] links.
//
// A lane walks down one word of columns, and joins each row's chain to the TAPS_Y results under way, in registers.
// A team makes 4 * TEAM bytes of tile_h rows of frame TILE_Z, and loads RUN rows at a time.
#define LANE_WORDS 1
#define BATCH RUN
#define LEAD (ANCHOR_X * CHANNELS * SIZE)
#define BEFORE ((LEAD + 3) / 4)
#define WORDS (BEFORE + 1 + ((TAPS_X - 1) * CHANNELS * SIZE - LEAD + 3) / 4)  // that a lane's windows reach
#define PITCH (4 * (TEAM + WORDS - 1))
#include "image/morphology/loading.h"
#include "primitives/pixels/lines.h"

// Fills `packs` words of each row of the tile, from byte x0 on.
FUNC void load_rows(IN_SHARED int *tile, Image image, IN_SHARED const int *rows, int x0, int packs) {
  const bool is_aligned = (((int)(u64)image.bytes | image.pitch) & 3) == 0;
  const int margin = is_aligned ? 0 : 4;  // for the whole words around a pack
  const int first = min(max(margin - x0, 0) / 4, packs), end = max(min((image.pitch - margin - x0) / 4, packs), first);
  ROLLED for (int i = first + LANE; i < end; i += TEAM) {
    if (is_aligned) load_inside(tile + i, image, rows, x0 + 4 * i, 1);
    else load_inside(tile + i, image, rows, x0 + 4 * i, 0);
  }
  // The edges are slow, so all lanes share them.
  ROLLED FOR_TEAM(e, (first + packs - end) * RUN) {
    const int i = e / RUN < first ? e / RUN : e / RUN - first + end;
    tile[e % RUN * (PITCH / 4) + i] = load_at_edge(image, rows[e % RUN], x0 + 4 * i);
  }
}

FUNC void chain_of_row(Least *chain, IN_SHARED const int *row) {
  const int columns[] = {COLUMNS};
  UNROLLED(k, LINKS) {
    const int at = 4 * BEFORE - LEAD + columns[k] * CHANNELS * SIZE;
    const int pack = at % 4 ? pack_at(row + at / 4, at % 4) : row[at / 4];
    chain[k] = k ? least_with(chain[k - 1], pack) : least_from(pack);
  }
}

// Takes two rows at once, since a GPU may have a minimum of three. pending[j] is the result that has had the
// footprint's rows 0 to j, so the last two are then complete.
FUNC void take_pair(Least *pending, IN_SHARED const int *row) {
  const int lengths[] = {0, LENGTHS, 0};
  Least upper[LINKS], lower[LINKS];
  chain_of_row(upper, row);
  chain_of_row(lower, row + PITCH / 4);
  UNROLLED(back, TAPS_Y + 1) {
    const int j = TAPS_Y - back;
    pending[j] = j < 2 ? least_from(NOTHING) : pending[j - 2];
    if (lengths[j]) pending[j] = least_of_both(pending[j], upper[lengths[j] - 1]);
    if (lengths[j + 1]) pending[j] = least_of_both(pending[j], lower[lengths[j + 1] - 1]);
  }
}

KERNEL(nested_rows)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int width, int height, int tile_h, int anchor_y,
                    int mode, int outside, int flip) {
  SHARED int tile[RUN * PITCH / 4], rows[RUN];
  SHARED int lines[RUN * TEAM + 1];  // the last word's neighbour is read, and not used
  const int pitch = width * CHANNELS * SIZE, x0 = TILE_X * 4 * TEAM, bytes = min(4 * TEAM, pitch - x0);
  const int y0 = TILE_Y * tile_h, y1 = min(y0 + tile_h, height), below = TAPS_Y - 1 - anchor_y;
  const Image image = {src + (i64)TILE_Z * height * pitch, width, CHANNELS, pitch, mode, outside, flip, 0};
  dst += (i64)TILE_Z * height * pitch + x0;
  const bool is_aligned = BITS == 32 || (((int)(u64)dst | pitch) & 3) == 0;
  Least pending[TAPS_Y + 1];
  UNROLLED(j, TAPS_Y) pending[j] = least_from(NOTHING);

  // A run completes the results from row y on. Those before y0 lack rows, and are dropped.
  const int top = y0 - anchor_y, bottom = y1 - 1 + below;
  int y = y0 - (TAPS_Y + RUN - 2) / RUN * RUN;
  FOR_TEAM(r, RUN) rows[r] = border_index(max(y + below + r, top), height, mode);
  team_sync();
  ROLLED for (; y < y1; y += RUN) {
    load_rows(tile, image, rows, x0 - 4 * BEFORE, (bytes + 3) / 4 + WORDS - 1);
    team_sync();

    const int count = min(RUN, y1 - y), complete = y < y0 ? 0 : count;
    GLOBAL u8 *out = advance(dst, max(y, 0), pitch);
    if (4 * LANE < bytes) ROLLED for (int pair = max(top - below - y, 0) & ~1; pair < count; pair += 2) {
      take_pair(pending, tile + pair * (PITCH / 4) + LANE);
      UNROLLED(k, 2) {
        const int r = pair + k, pixels = pixels_of(pack_of(pending[TAPS_Y - k]), flip);
        if (!is_aligned) lines[r * TEAM + LANE] = pixels;
        else if (r < complete) *(GLOBAL int *)advance(out + 4 * LANE, r, pitch) = pixels;
      }
    }
    FOR_TEAM(r, RUN) rows[r] = border_index(min(y + RUN + below + r, bottom), height, mode);
    team_sync();  // the next run replaces the tile, and a lane stores what others made
    if (!is_aligned && complete) store_lines(out, lines, pitch, complete, bytes);
  }
}
