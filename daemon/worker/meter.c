#include "daemon/worker/meter.h"

#include "common/base/clock.h"
#include "daemon/worker/nvml.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

/* In periods of the counter. Each is slept through, and then the next step is awaited, so a load that starts
 * at a step settles for one period and is measured for two. The counter is left alone meanwhile, since NVML
 * is known to misbehave when it is polled all the time. */
#define SETTLING_PERIODS 0.7
#define WINDOW_PERIODS 1.7
#define LEAST_PERIOD 0.02
#define POLL_SECONDS 0.001
#define PATIENCE_SECONDS 3.0
/* A window goes on until the moments of its two steps are known to this share of it, at the worst. */
#define MOST_DOUBT 0.05
#define LONGEST_EXTENSION_SECONDS 2.0

static double period;

struct step {
    double at, doubt; /* it came within `doubt` seconds of `at` */
    uint64_t millijoules;
};

static void pause_for(double seconds)
{
    struct timespec left = {(time_t)seconds, (long)(1e9 * fmod(seconds, 1))};
    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

/* A reading that fails, or gives zero, is passed over: NVML does both now and then. */
static bool await_step(struct step *out, struct error *err)
{
    error_set(err, ERR_DEVICE, "NVML's energy counter has not moved for %g s", PATIENCE_SECONDS);
    uint64_t last = 0;
    double last_asked = 0, deadline = clock_now() + PATIENCE_SECONDS;
    for (double asked; (asked = clock_now()) < deadline; pause_for(POLL_SECONDS)) {
        uint64_t reading;
        if (!nvml_read(&reading, err) || !reading)
            continue;
        if (last && reading > last) {
            double doubt = (clock_now() - last_asked) / 2;
            *out = (struct step){last_asked + doubt, doubt, reading};
            return true;
        }
        last = reading;
        last_asked = asked;
    }
    return false;
}

/* The shorter of two, since a step may be missed. */
static bool find_period(struct error *err)
{
    struct step steps[3];
    for (size_t i = 0; i < COUNT(steps); i++)
        if (!await_step(&steps[i], err))
            return false;
    period = fmax(LEAST_PERIOD, fmin(steps[1].at - steps[0].at, steps[2].at - steps[1].at));
    return true;
}

bool meter_open(const struct device *device, struct error *err)
{
    return (nvml_open(device->id, err) && find_period(err)) ||
           FAIL(err, ERR_DEVICE,
                "%s has no energy counter that hone can read: %s; tune for time, or on an NVIDIA GPU from "
                "Volta on",
                device->target.name, err->message);
}

double meter_seconds(void)
{
    return period * (ceil(SETTLING_PERIODS) + ceil(WINDOW_PERIODS));
}

struct window {
    double least_seconds;
    double watts; /* 0 if it failed */
    struct error err;
    atomic_bool is_over;
};

static bool is_exact_enough(struct step first, struct step last)
{
    return first.doubt + last.doubt <= MOST_DOUBT * (last.at - first.at);
}

static bool measure_window(struct window *window, struct error *err)
{
    struct step first, last;
    pause_for(SETTLING_PERIODS * period);
    if (!await_step(&first, err))
        return false;
    pause_for(fmax(WINDOW_PERIODS * period, window->least_seconds));
    double deadline = clock_now() + LONGEST_EXTENSION_SECONDS;
    do {
        if (!await_step(&last, err))
            return false;
    } while (!is_exact_enough(first, last) && clock_now() < deadline);
    if (last.millijoules <= first.millijoules)
        return FAIL(err, ERR_DEVICE, "NVML's energy counter went backwards");
    window->watts = 1e-3 * (double)(last.millijoules - first.millijoules) / (last.at - first.at);
    return true;
}

/* On a thread of its own: a reading can take milliseconds, in which the device must not run dry. */
static void *watch_counter(void *argument)
{
    struct window *window = argument;
    (void)measure_window(window, &window->err);
    window->is_over = true;
    return NULL;
}

bool meter_watts(meter_load *load, void *context, double least_seconds, double *watts, struct error *err)
{
    struct window window = {least_seconds};
    pthread_t watcher;
    int status = pthread_create(&watcher, NULL, watch_counter, &window);
    if (status)
        return FAIL(err, ERR_FAILED, "starting a thread to read the energy counter: %s", strerror(status));
    bool loaded;
    do
        loaded = load(context, err);
    while (loaded && !window.is_over);
    pthread_join(watcher, NULL);
    if (!loaded)
        return false;
    if (!window.watts) {
        *err = window.err;
        return false;
    }
    *watts = window.watts;
    return true;
}
