#include "common/wire/link.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MORE_THAN_FITS = 1 << 20 };

static int ends[2];
static struct buf arrived;

static bool drain(struct link *link, bool to_write, double deadline)
{
    (void)link, (void)to_write, (void)deadline;
    for (ssize_t got; (got = recv(ends[1], buf_reserve(&arrived, 4096), 4096, MSG_DONTWAIT)) > 0;)
        buf_commit(&arrived, got);
    return true;
}

TEST(a_pair_arrives_whole_wherever_the_socket_fills)
{
    static const size_t sizes[][2] = {
        {5, 0}, {5, 7}, {MORE_THAN_FITS, 0}, {MORE_THAN_FITS, 7}, {5, MORE_THAN_FITS}};
    AUTO_BUF bytes = {0};
    for (uint32_t i = 0; bytes.size < MORE_THAN_FITS + 7; i++)
        buf_add(&bytes, &i, sizeof i);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    struct link link = {ends[0], LINK_MAX_MESSAGE, drain};
    struct error err;
    for (size_t i = 0; i < COUNT(sizes); i++) {
        struct buf text = {bytes.data, sizes[i][0]}, attached = {bytes.data + text.size, sizes[i][1]};
        assert_true(link_send_pair(&link, &text, &attached, INFINITY, &err));
        drain(&link, false, 0);
        assert_int_equal(arrived.size, text.size + attached.size);
        assert_memory_equal(arrived.data, bytes.data, arrived.size);
        buf_clear(&arrived);
    }
    close(ends[1]);
    assert_false(link_send_pair(&link, &bytes, &bytes, INFINITY, &err));
    assert_int_equal(err.code, ERR_NO_DAEMON);
    link_close(&link);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pair_arrives_whole_wherever_the_socket_fills),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
