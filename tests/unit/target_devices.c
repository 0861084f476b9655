#include "common/base/file.h"
#include "common/target/host.h"
#include "tests/unit/unit.h"

static const struct target cpu = {.vendor = "GenuineIntel", .name = "pthread-skylake", .is_cpu = true};
static const struct target rocm = {
    .vendor = "Advanced Micro Devices, Inc.", .name = "gfx90a", .is_gpu = true};
static const struct target epyc = {.vendor = "AuthenticAMD", .name = "pthread-AMD EPYC", .is_cpu = true};

static uint64_t selected(const char *selector)
{
    uint64_t chosen = 0;
    struct error err;
    targets_select((struct target[]){cpu, rocm, epyc}, 3, selector, &chosen, &err);
    return chosen;
}

TEST(a_makers_short_name_finds_its_gpus)
{
    assert_int_equal(selected("amd"), 6);
    assert_int_equal(selected("gfx"), 2);
    assert_int_equal(selected("intel"), 1);
}

static void plug_in(const char *bus, const char *slot, const char *class, const char *vendor)
{
    struct error err;
    AUTO(free) char *folder = path_join(bus, slot);
    AUTO(free) char *class_path = path_join(folder, "class"), *vendor_path = path_join(folder, "vendor");
    assert_true(folder_make(folder, &err) && file_write(class_path, class, strlen(class), &err) &&
                file_write(vendor_path, vendor, strlen(vendor), &err));
}

TEST(a_gpu_that_opencl_lacks_is_named)
{
    char bus[] = "/tmp/hone-pci-XXXXXX";
    assert_non_null(mkdtemp(bus));
    plug_in(bus, "0000:00:01.0", "0x030000\n", "0x1a03\n"); /* a server's own display */
    plug_in(bus, "0000:00:02.0", "0x020000\n", "0x8086\n"); /* a network card */
    assert_null(host_missing_gpu(bus, &cpu, 1));
    plug_in(bus, "0000:00:03.0", "0x030000\n", "0x8086\n");
    plug_in(bus, "0000:00:04.0", "0x030200\n", "0x10de\n");
    AUTO(free) char *sentence = host_missing_gpu(bus, &cpu, 1);
    assert_contains(sentence, "an NVIDIA GPU that OpenCL does not show");
    assert_null(host_missing_gpu(bus, (struct target[]){cpu, rocm}, 2));
    folder_remove(bus);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_makers_short_name_finds_its_gpus),
        cmocka_unit_test(a_gpu_that_opencl_lacks_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
