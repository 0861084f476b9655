#include "client/lib/loader.h"

#include <unistd.h>

/* Drivers load under a lock, so the fallbacks hold back for a launch that follows at once. */
enum { HEAD_START_US = 50000, NAP_US = 5000 };

struct wanted {
    struct loader *loader;
    size_t variant;
};

static bool build(void *argument, struct error *err)
{
    const struct wanted *wanted = argument;
    const hone_config *config = wanted->loader->config;
    struct loaded *loaded = &wanted->loader->variants[wanted->variant];
    loaded->kernel = plan_build(&config->plan, wanted->variant, wanted->loader->context, config->device, err);
    if (loaded->kernel)
        ocl_require_local(loaded->kernel, config->device, &loaded->required);
    return loaded->kernel;
}

static void settle(struct loader *loader, size_t variant, struct error *err)
{
    pthread_mutex_lock(&loader->building);
    if (!loader->variants[variant].settled && !loader->abandoned)
        rescued(build, &(struct wanted){loader, variant}, err);
    loader->variants[variant].settled = true;
    pthread_mutex_unlock(&loader->building);
}

const struct loaded *loader_get(struct loader *loader, size_t variant)
{
    struct error ignored;
    if (!loader->variants[variant].settled)
        settle(loader, variant, &ignored);
    return &loader->variants[variant];
}

static void let_go(struct loader *loader)
{
    if (--loader->holders == 0)
        free(loader);
}

static bool load_rest(void *argument, struct error *err)
{
    struct loader *loader = argument;
    for (int waited = 0; waited < HEAD_START_US && !loader->abandoned && !background_is_ending();
         waited += NAP_US)
        usleep(NAP_US);
    for (size_t i = 0; i < loader->count && !background_is_ending(); i++)
        settle(loader, i, err);
    let_go(loader);
    return true;
}

void loader_free(struct loader *loader)
{
    if (!loader)
        return;
    loader->abandoned = true;
    pthread_mutex_lock(&loader->building);
    for (size_t i = 0; i < loader->count; i++)
        if (loader->variants[i].kernel)
            clReleaseKernel(loader->variants[i].kernel);
    pthread_mutex_unlock(&loader->building);
    hone_config_release(loader->config);
    let_go(loader);
}

struct loader *loader_new(const hone_config *config, cl_context context, struct error *err)
{
    struct loader *loader = NEW(struct loader);
    *loader = (struct loader){config_hold(config), context, config->plan.count,
                              .building = PTHREAD_MUTEX_INITIALIZER, .holders = 1};
    for (size_t i = 0; i < loader->count; i++) {
        settle(loader, i, err);
        if (!loader->variants[i].kernel)
            continue;
        loader->holders++;
        if (i + 1 == loader->count || !background_run(load_rest, loader, true))
            loader->holders--;
        return loader;
    }
    loader_free(loader);
    error_prefix(err, "%s", config->request.parsed->job->name);
    return NULL;
}
