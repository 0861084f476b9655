// Convolves an image with a 17x17 filter. The input is 16 pixels wider and higher than the output.
//
//   BLOCK_X, BLOCK_Y   the work-group's size
//   TILE_X, TILE_Y     the pixels that a work-item computes
//   PAD                floats added to each row in local memory, against bank conflicts

#define FILTER 17
#define PATCH_X (BLOCK_X * TILE_X + FILTER - 1)
#define PATCH_Y (BLOCK_Y * TILE_Y + FILTER - 1)

__kernel __attribute__((reqd_work_group_size(BLOCK_X, BLOCK_Y, 1)))
void convolution(__global const float *input, __constant float *filter, __global float *output, int width,
                 int height)
{
    __local float patch[PATCH_Y][PATCH_X + PAD];

    int x = get_local_id(0);
    int y = get_local_id(1);
    int left = get_group_id(0) * BLOCK_X * TILE_X;
    int top = get_group_id(1) * BLOCK_Y * TILE_Y;
    int input_width = width + FILTER - 1;
    int input_height = height + FILTER - 1;

    for (int i = y; i < PATCH_Y; i += BLOCK_Y)
        for (int j = x; j < PATCH_X; j += BLOCK_X)
            patch[i][j] = input[min(top + i, input_height - 1) * input_width + min(left + j, input_width - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum[TILE_Y][TILE_X] = {{0.0f}};
#pragma unroll
    for (int i = 0; i < FILTER; i++)
#pragma unroll
        for (int j = 0; j < FILTER; j++)
#pragma unroll
            for (int ty = 0; ty < TILE_Y; ty++)
#pragma unroll
                for (int tx = 0; tx < TILE_X; tx++)
                    sum[ty][tx] += patch[y * TILE_Y + ty + i][x + tx * BLOCK_X + j] * filter[i * FILTER + j];

#pragma unroll
    for (int ty = 0; ty < TILE_Y; ty++) {
#pragma unroll
        for (int tx = 0; tx < TILE_X; tx++) {
            int row = top + y * TILE_Y + ty;
            int column = left + x + tx * BLOCK_X;
            if (row < height && column < width)
                output[row * width + column] = sum[ty][tx];
        }
    }
}
