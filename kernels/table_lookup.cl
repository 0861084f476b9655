// Scrambles each word with many rounds of integer arithmetic and look-ups in a table of 256 words.
__kernel void table_lookup(__global const uint *input, __global const uint *table, __global uint *output,
                           int rounds)
{
    int id = get_global_id(0);
    uint state = input[id];
    for (int r = 0; r < rounds; r++) {
        state = (state >> 8) ^ table[state & 255];
        state = rotate(state, 5u) * 33 + r;
    }
    output[id] = state;
}
