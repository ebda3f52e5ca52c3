// dst is 1 where a pixel of type IN is above its limit, and otherwise 0. Limits are compared in the type WIDE.
//
// LIMITS says where they come from. 0: `limit`, or for integers `whole_limit`, which is its floor. 1: that, added to
// the same pixel of `others`. 2: `limits` has one for each of the CHANNELS of each frame; otherwise CHANNELS is 1.
// A team makes TILE of the `length` values of frame TILE_Y; a lane makes GROUP at a time.
#define GROUP (VECTOR == 1 ? 16 : 64)
#define IS_FLOAT (sizeof(IN) == 4)

// `limits` has one for each value of the group.
#if VECTOR == 1
#define PARTS 1
typedef union { int4 words[sizeof(IN)]; IN at[GROUP]; } Group;

FUNC void compare_group(GLOBAL const IN *src, GLOBAL const IN *others, GLOBAL u8 *dst, const WIDE *limits) {
  Group pixels, means;
  UNROLLED(k, (int)sizeof(IN)) pixels.words[k] = ((GLOBAL const int4 *)src)[k];
  if (LIMITS == 1) UNROLLED(k, (int)sizeof(IN)) means.words[k] = ((GLOBAL const int4 *)others)[k];
  int words[4] = {0};
  UNROLLED(k, GROUP) words[k / 4] |= pixels.at[k] > (LIMITS == 1 ? means.at[k] + limits[k] : limits[k]) ? 1 << k % 4 * 8 : 0;
  int4 four;
  four.x = words[0], four.y = words[1], four.z = words[2], four.w = words[3];
  *(GLOBAL int4 *)dst = four;
}
#else
typedef IN Group __attribute__((ext_vector_type(GROUP), aligned(1)));
typedef WIDE Limits __attribute__((ext_vector_type(GROUP), aligned(1)));
typedef u8 Flags __attribute__((ext_vector_type(GROUP), aligned(1)));
#define widened(first) __builtin_convertvector(*(const Group *)(first), Limits)
#define PARTS 3  // of a tile, taken in turns as in elementwise.c
#define AHEAD 256  // bytes to prefetch

FUNC void compare_group(const IN *src, const IN *others, u8 *dst, const WIDE *limits) {
  const Limits own = *(const Limits *)limits;
  UNROLLED(line, sizeof(IN)) __builtin_prefetch((const u8 *)src + AHEAD + 64 * line);
  __builtin_prefetch(dst + AHEAD, 1);
  Flags flags = __builtin_convertvector(widened(src) > (LIMITS == 1 ? widened(others) + own : own), Flags);
  if (LIMITS == 0 && sizeof(IN) == 1) {  // the same, without widening the pixels
    const Group nearest = (IN)max(0, min((int)limits[0], 255));
    flags = __builtin_convertvector(*(const Group *)src > nearest, Flags) | (u8)(limits[0] < 0);
  }
  *(Flags *)dst = flags & 1;
}
#endif

KERNEL(above)(GLOBAL const IN *restrict src, GLOBAL const IN *restrict others, GLOBAL const float *restrict limits,
              GLOBAL u8 *restrict dst, i64 length, float limit, int whole_limit) {
  const i64 start = (i64)TILE_X * TILE, first = TILE_Y * length + start;
  const int count = (int)min(length - start, (i64)TILE), first_channel = (int)(start % CHANNELS);
  src += first, dst += first;
  others = LIMITS == 1 ? others + first : src;
  if (LIMITS == 2) limits += (i64)TILE_Y * CHANNELS;
  if (sizeof(IN) == 1) whole_limit = max(-256, min(whole_limit, 256));  // so that it fits WIDE
#define LIMIT_OF(k) (LIMITS == 2 ? (WIDE)limits[(first_channel + (k)) % CHANNELS] : IS_FLOAT ? (WIDE)limit : (WIDE)whole_limit)

  const int head = min(count, (int)(-(u64)dst % GROUP));  // the values before the first aligned group
  const bool is_aligned = VECTOR > 1 || ((u64)(src + head) | (u64)(others + head)) % 16 == 0;
  const int groups = is_aligned ? (count - head) / (PARTS * GROUP) * PARTS : 0;
#if VECTOR == 1
  FOR_X(i, groups) {
    const int k = head + i * GROUP;
    WIDE own[GROUP];
    UNROLLED(n, GROUP) own[n] = LIMIT_OF(k + n % CHANNELS);
    compare_group(src + k, others + k, dst + k, own);
  }
#else
  WIDE cycle[GROUP + CHANNELS - 1];
  for (int n = 0; n < GROUP + CHANNELS - 1; n++) cycle[n] = LIMIT_OF(n);
  const u64 part = groups / PARTS * GROUP;
  for (u64 step = head; step < head + part; step += GROUP) UNROLLED(n, PARTS) {
    const u64 k = step + n * part;
    compare_group(src + k, others + k, dst + k, cycle + k % CHANNELS);
  }
#endif

  FOR_X(i, count - groups * GROUP) {
    const int k = i < head ? i : i + groups * GROUP;
    dst[k] = src[k] > (LIMITS == 1 ? others[k] + LIMIT_OF(k) : LIMIT_OF(k));
  }
}
