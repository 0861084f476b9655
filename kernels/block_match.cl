// Block matching for motion estimation: the sum of absolute differences between each 16x16 block of a frame
// and the reference frame, at each of range x range displacements. The reference is `range` pixels wider and
// higher than the frame. VECTOR pixels are compared at a time.

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

#if VECTOR == 1
typedef uint sums;
#define LOAD(p) ((uint)*(p))
#else
typedef JOIN(uint, VECTOR) sums;
#define LOAD(p) JOIN(convert_uint, VECTOR)(JOIN(vload, VECTOR)(0, p))
#endif

#define TOTAL1(v) (v)
#define TOTAL2(v) ((v).x + (v).y)
#define TOTAL4(v) TOTAL2((v).lo + (v).hi)
#define TOTAL8(v) TOTAL4((v).lo + (v).hi)
#define TOTAL16(v) TOTAL8((v).lo + (v).hi)

__kernel void block_match(__global const uchar *frame, __global const uchar *reference, __global uint *costs,
                          int width, int range)
{
    int candidate = get_global_id(0);
    int block = get_global_id(1);
    int left = block % (width / 16) * 16;
    int top = block / (width / 16) * 16;
    int dx = candidate % range;
    int dy = candidate / range;

    sums cost = 0;
    for (int y = 0; y < 16; y++) {
        for (int x = 0; x < 16; x += VECTOR) {
            sums ours = LOAD(frame + (top + y) * width + left + x);
            sums theirs = LOAD(reference + (top + dy + y) * (width + range) + left + dx + x);
            cost += abs_diff(ours, theirs);
        }
    }
    costs[block * range * range + candidate] = JOIN(TOTAL, VECTOR)(cost);
}
