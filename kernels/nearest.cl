// Labels each pixel of a square image with the nearest of at most eight points.
__kernel void nearest(__global const int2 *points, __global uchar *labels, int count, int size)
{
    int x = get_global_id(0);
    int y = get_global_id(1);

    int best = 0;
    int least = INT_MAX;
    for (int i = 0; i < count; i++) {
        int dx = points[i].x - x;
        int dy = points[i].y - y;
        int squared = dx * dx + dy * dy;
        if (squared < least) {
            least = squared;
            best = i;
        }
    }
    labels[y * size + x] = best;
}
