// fma on vectors and on scalars. One team takes all the values.
KERNEL(fused)(GLOBAL const float *a, GLOBAL const float *b, GLOBAL const float *c,
              GLOBAL float *vectors, GLOBAL float *scalars, int count) {
  for (int i = 0; i < count; i += VECTOR)
    store_floats(vectors + i, fma(load_floats(a + i), load_floats(b + i), load_floats(c + i)));
  for (int i = 0; i < count; i++) scalars[i] = fma(a[i], b[i], c[i]);
}
