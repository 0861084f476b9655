#include "client/lib/loadout.h"

#include <unistd.h>

/* Drivers load under a lock, so the fallbacks hold back for a launch that follows at once. */
enum { HEAD_START_US = 50000, NAP_US = 5000 };

struct errand {
    struct loadout *loadout;
    size_t variant;
};

static bool build(void *argument, struct error *err)
{
    const struct errand *errand = argument;
    const hone_config *config = errand->loadout->config;
    struct loaded *loaded = &errand->loadout->variants[errand->variant];
    loaded->range = config->plan.variants[errand->variant].range;
    loaded->kernel =
        plan_build(&config->plan, errand->variant, errand->loadout->context, config->device, err);
    if (loaded->kernel)
        ocl_require_local(loaded->kernel, config->device, &loaded->range);
    return loaded->kernel;
}

static void settle(struct loadout *loadout, size_t variant, struct error *err)
{
    pthread_mutex_lock(&loadout->building);
    if (!loadout->variants[variant].settled && !loadout->abandoned)
        rescued(build, &(struct errand){loadout, variant}, err);
    loadout->variants[variant].settled = true;
    pthread_mutex_unlock(&loadout->building);
}

const struct loaded *loadout_get(struct loadout *loadout, size_t variant)
{
    struct error ignored;
    if (!loadout->variants[variant].settled)
        settle(loadout, variant, &ignored);
    return &loadout->variants[variant];
}

static void let_go(struct loadout *loadout)
{
    if (--loadout->holders == 0)
        free(loadout);
}

static bool load_rest(void *argument, struct error *err)
{
    struct loadout *loadout = argument;
    for (int waited = 0; waited < HEAD_START_US && !loadout->abandoned && !background_is_ending();
         waited += NAP_US)
        usleep(NAP_US);
    for (size_t i = 0; i < loadout->count && !background_is_ending(); i++)
        settle(loadout, i, err);
    let_go(loadout);
    return true;
}

void loadout_free(struct loadout *loadout)
{
    if (!loadout)
        return;
    loadout->abandoned = true;
    pthread_mutex_lock(&loadout->building);
    for (size_t i = 0; i < loadout->count; i++)
        if (loadout->variants[i].kernel)
            clReleaseKernel(loadout->variants[i].kernel);
    pthread_mutex_unlock(&loadout->building);
    loadout_guard_free(loadout->guard);
    hone_config_release(loadout->config);
    let_go(loadout);
}

struct loadout *loadout_new(const hone_config *config, cl_context context, struct error *err)
{
    struct loadout_guard *guard = loadout_guard_new(&config->plan, err);
    if (!guard)
        return NULL;
    struct loadout *loadout = NEW(struct loadout);
    *loadout = (struct loadout){
        config_hold(config), guard, context, config->plan.count, .building = PTHREAD_MUTEX_INITIALIZER,
        .holders = 1};
    for (size_t i = 0; i < loadout->count; i++) {
        settle(loadout, i, err);
        if (!loadout->variants[i].kernel)
            continue;
        loadout->holders++;
        if (i + 1 == loadout->count || !background_run(load_rest, loadout, true))
            loadout->holders--;
        return loadout;
    }
    loadout_free(loadout);
    error_prefix(err, "%s", config->request.parsed->job->name);
    return NULL;
}
