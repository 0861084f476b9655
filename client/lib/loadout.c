#include "client/lib/loadout.h"

static bool build_next(void *argument, struct error *err)
{
    struct loadout *loadout = argument;
    const hone_config *config = loadout->config;
    struct loaded *loaded = &loadout->variants[loadout->settled];
    loaded->range = config->plan.variants[loadout->settled].range;
    loaded->kernel = plan_build(&config->plan, loadout->settled, loadout->context, config->device, err);
    if (loaded->kernel)
        ocl_require_local(loaded->kernel, config->device, &loaded->range);
    return loaded->kernel;
}

static bool load_rest(void *argument, struct error *err)
{
    (void)err;
    struct loadout *loadout = argument;
    for (size_t left = loadout->count - loadout->settled; left; left--) {
        if (!loadout->abandoned)
            guarded(build_next, loadout);
        pthread_mutex_lock(&loadout->mutex);
        loadout->settled++;
        pthread_cond_broadcast(&loadout->moved);
        pthread_mutex_unlock(&loadout->mutex);
    }
    return true;
}

static void await_settled(struct loadout *loadout, size_t count)
{
    pthread_mutex_lock(&loadout->mutex);
    while (loadout->settled < count)
        pthread_cond_wait(&loadout->moved, &loadout->mutex);
    pthread_mutex_unlock(&loadout->mutex);
}

const struct loaded *loadout_get(struct loadout *loadout, size_t variant)
{
    if (variant >= loadout->settled)
        await_settled(loadout, variant + 1);
    return &loadout->variants[variant];
}

void loadout_free(struct loadout *loadout)
{
    if (!loadout)
        return;
    loadout->abandoned = true;
    await_settled(loadout, loadout->count);
    for (size_t i = 0; i < loadout->count; i++)
        if (loadout->variants[i].kernel)
            clReleaseKernel(loadout->variants[i].kernel);
    guard_free(loadout->guard);
    hone_config_release(loadout->config);
    loadout_free(loadout->older);
    free(loadout);
}

struct loadout *loadout_new(const hone_config *config, cl_context context, struct error *err)
{
    struct guard *guard = guard_new(&config->plan, err);
    if (!guard)
        return NULL;
    struct loadout *loadout = NEW(struct loadout);
    *loadout = (struct loadout){config_hold(config),
                                guard,
                                context,
                                config->plan.count,
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .moved = PTHREAD_COND_INITIALIZER};
    bool built = false;
    for (; !built && loadout->settled < loadout->count; loadout->settled++)
        built = build_next(loadout, err);
    if (!built) {
        loadout_free(loadout);
        error_prefix(err, "%s", config->request.parsed->job->name);
        return NULL;
    }
    if (loadout->settled < loadout->count)
        background_run(load_rest, loadout);
    return loadout;
}
