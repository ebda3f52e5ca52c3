// An integer pixel of type IN as a level, which counts from 0.
#define LOWEST_LEVEL ((IN)-1 < 0 ? -32768 : 0)
#define LEVELS (1 << 8 * (int)sizeof(IN))
#define level_of(pixel) ((int)(pixel) - LOWEST_LEVEL)
