// dst is 1 where a pixel of type IN is above its limit, and otherwise 0. Limits are compared in the type WIDE.
//
// LIMITS says where they come from. 0: `limit`, or for integers `whole_limit`, which is its floor. 1: that, added to
// the same pixel of `others`. 2: `limits` has one for each channel of each frame.
// A team makes TILE of the `length` values of frame TILE_Y; a lane makes GROUP at a time.
#define GROUP (VECTOR == 1 ? 16 : 4 * VECTOR)
#define IS_FLOAT (sizeof(IN) == 4)

#if VECTOR == 1
typedef union { int4 words[sizeof(IN)]; IN at[GROUP]; } Group;

FUNC void compare_group(GLOBAL const IN *src, GLOBAL const IN *others, GLOBAL u8 *dst, WIDE limit) {
  Group pixels, means;
  UNROLLED(k, (int)sizeof(IN)) pixels.words[k] = ((GLOBAL const int4 *)src)[k];
  if (LIMITS == 1) UNROLLED(k, (int)sizeof(IN)) means.words[k] = ((GLOBAL const int4 *)others)[k];
  int words[4] = {0};
  UNROLLED(k, GROUP) words[k / 4] |= pixels.at[k] > (LIMITS == 1 ? means.at[k] + limit : limit) ? 1 << k % 4 * 8 : 0;
  int4 four;
  four.x = words[0], four.y = words[1], four.z = words[2], four.w = words[3];
  *(GLOBAL int4 *)dst = four;
}
#else
typedef IN Group __attribute__((ext_vector_type(GROUP), aligned(1)));
typedef u8 Flags __attribute__((ext_vector_type(GROUP), aligned(1)));
#define widened(first) __builtin_convertvector(*(const Group *)(first), VECTOR_OF(WIDE, GROUP))

FUNC void compare_group(const IN *src, const IN *others, u8 *dst, WIDE limit) {
  const VECTOR_OF(WIDE, GROUP) limits = LIMITS == 1 ? widened(others) + limit : limit;
  *(Flags *)dst = __builtin_convertvector(widened(src) > limits, Flags) & 1;
}
#endif

KERNEL(above)(GLOBAL const IN *restrict src, GLOBAL const IN *restrict others, GLOBAL const float *restrict limits,
              GLOBAL u8 *restrict dst, i64 length, int channels, float limit, int whole_limit) {
  const i64 start = (i64)TILE_X * TILE, first = TILE_Y * length + start;
  const int count = (int)min(length - start, (i64)TILE);
  src += first, dst += first;
  if (LIMITS == 1) others += first;
  if (LIMITS == 2) limits += (i64)TILE_Y * channels;
  if (sizeof(IN) == 1) whole_limit = max(-256, min(whole_limit, 256));  // so that it fits WIDE
  const WIDE common = LIMITS == 2 ? (WIDE)limits[0] : IS_FLOAT ? (WIDE)limit : (WIDE)whole_limit;

  const bool is_aligned = VECTOR > 1 || ((u64)src | (u64)others | (u64)dst) % 16 == 0;
  const int groups = is_aligned && channels == 1 ? count / GROUP : 0, done = groups * GROUP;
  FOR_X(i, groups) compare_group(src + i * GROUP, LIMITS == 1 ? others + i * GROUP : src, dst + i * GROUP, common);

  const int first_channel = LIMITS == 2 ? (int)(start % channels) : 0;
  FOR_X(i, count - done) {
    const int k = done + i;
    const WIDE own = LIMITS == 2 ? (WIDE)limits[(first_channel + k) % channels] : common;
    dst[k] = src[k] > (LIMITS == 1 ? others[k] + own : own);
  }
}
