/* NVML with one card, for a test that links libnvidia-ml.so.1 to the fake driver. Its settings:
 *
 *   watts=W        what the card draws                 watts_N=W   while kernels run in work-groups of N
 *   period=MS      how often its counter moves (20)    latency=MS  how long a reading takes
 *   nvml=HOW       "unloaded": it has no driver        "old": the card has no counter
 *                  "stuck": the counter never moves    "flaky": some readings fail, and some are zero
 *
 * It has no function that changes a setting. */
#include "tests/system/fake.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SUCCESS, UNINITIALIZED, NOT_SUPPORTED = 3, NOT_FOUND = 6, DRIVER_NOT_LOADED = 9 };

static struct {
    pthread_mutex_t mutex;
    bool is_initialized;
    double period, watts;
    double at, joules; /* what it had used by that moment */
    double shown;      /* and by the last step before it */
    unsigned readings;
} card = {PTHREAD_MUTEX_INITIALIZER, .joules = 1e6, .shown = 1e6};

static double number(const char *name, double otherwise)
{
    const char *text = setting(name);
    return text ? strtod(text, NULL) : otherwise;
}

static void advance(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    double step = (double)(long long)(now / card.period) * card.period;
    if (step > card.at)
        card.shown = card.joules + card.watts * (step - card.at);
    card.joules += card.watts * (now - card.at);
    card.at = now;
}

void card_launches(size_t local)
{
    char name[32];
    snprintf(name, sizeof name, "watts_%zu", local);
    pthread_mutex_lock(&card.mutex);
    if (card.is_initialized) {
        advance();
        card.watts = number(name, number("watts", 100));
    }
    pthread_mutex_unlock(&card.mutex);
}

int nvmlInit_v2(void);
const char *nvmlErrorString(int status);
int nvmlDeviceGetHandleByUUID(const char *uuid, void **out);
int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **out);
int nvmlDeviceGetTotalEnergyConsumption(void *handle, unsigned long long *millijoules);
int nvmlDeviceGetPowerUsage(void *handle, unsigned *milliwatts);

EXPORTED int nvmlInit_v2(void)
{
    if (is_set_to("nvml", "unloaded"))
        return DRIVER_NOT_LOADED;
    card.period = 1e-3 * number("period", 20);
    card.is_initialized = true;
    card_launches(0);
    return SUCCESS;
}

EXPORTED const char *nvmlErrorString(int status)
{
    static const char *const texts[] = {[SUCCESS] = "Success",
                                        [UNINITIALIZED] = "Uninitialized",
                                        [NOT_SUPPORTED] = "Not Supported",
                                        [NOT_FOUND] = "Not Found",
                                        [DRIVER_NOT_LOADED] = "Driver Not Loaded"};
    return texts[status];
}

static int find(const char *given, const char *own, void **out)
{
    if (!card.is_initialized)
        return UNINITIALIZED;
    if (strcmp(given, own) != 0)
        return NOT_FOUND;
    *out = &card;
    return SUCCESS;
}

EXPORTED int nvmlDeviceGetHandleByUUID(const char *uuid, void **out)
{
    return find(uuid, "GPU-01234567-89ab-cdef-000f-f0ff10203040", out);
}

EXPORTED int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **out)
{
    return find(address, "00000001:CB:00.0", out);
}

EXPORTED int nvmlDeviceGetTotalEnergyConsumption(void *handle, unsigned long long *millijoules)
{
    if (handle != &card)
        abort();
    unsigned turn = is_set_to("nvml", "flaky") ? ++card.readings % 7 : 0;
    if (is_set_to("nvml", "old") || turn == 3)
        return NOT_SUPPORTED;
    usleep((useconds_t)(1e3 * number("latency", 0)));
    pthread_mutex_lock(&card.mutex);
    if (!is_set_to("nvml", "stuck"))
        advance();
    *millijoules = turn == 5 ? 0 : (unsigned long long)(1e3 * card.shown);
    pthread_mutex_unlock(&card.mutex);
    return SUCCESS;
}

/* For tests/bench/energy.py. */
EXPORTED int nvmlDeviceGetPowerUsage(void *handle, unsigned *milliwatts)
{
    (void)handle;
    *milliwatts = (unsigned)(1e3 * card.watts);
    return SUCCESS;
}
