"""How a test's kernel wastes time, so that the best config is known on any device and whatever the noise.

A loop that only counts in a volatile variable will not do, since NVIDIA's assembler removes it. Nor will
__builtin_constant_p of anything but a const variable, since older compilers answer that before they optimize."""

# idle() gives 0. It takes no time if the compiler knows that `v` is 0, as it may once a scalar is compiled in or
# buffers are declared apart. Its goto is neither unrolled nor restructured, so it adds no knob. A GPU runs the
# work-items all at once, so one of them takes longer.
IDLE = """
uint idle(uint v, uint turns)
{
    uint turn = 0, last = get_global_id(0) ? turns : 8 * turns;
again:
    v /= turn + 2;
    if (++turn < last)
        goto again;
    return v;
}
"""


def with_idle(source):
    return IDLE + source
