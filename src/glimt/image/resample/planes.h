// How the pixels of an image count when it is resampled as planes of floats.
//
//   EVENLY     the planes are the channels
//   BY_ALPHA   each is multiplied by the last channel, which stays as it is
//   BY_HOLES   one plane more holds 1, and all hold 0 where the pixel is a hole
//
// Either way the last plane is the weight, by which the others are divided afterwards.
enum { EVENLY, BY_ALPHA, BY_HOLES };
