// A camera's pose in a grid whose unit is the voxel, and which has the centre of the first voxel of the block
// `origin` at 0. That block is the camera's, so float32 serves however far it is from the world's origin.
typedef struct {
  float T_grid_camera[12], T_camera_grid[12];
  int origin[3];
} Placement;
