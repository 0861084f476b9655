#include "client/layer/registry.h"

#include <stdint.h>

static struct registered **bucket(struct registry *registry, const void *handle)
{
    return &registry->buckets[(uint64_t)(uintptr_t)handle * 0x9e3779b97f4a7c15U >> (64 - REGISTRY_BITS)];
}

void registry_add(struct registry *registry, struct registered *record, void *handle)
{
    record->handle = handle;
    record->holders = 1;
    pthread_rwlock_wrlock(&registry->lock);
    record->next = *bucket(registry, handle);
    *bucket(registry, handle) = record;
    pthread_rwlock_unlock(&registry->lock);
}

void *registry_find(struct registry *registry, const void *handle)
{
    pthread_rwlock_rdlock(&registry->lock);
    struct registered *record = *bucket(registry, handle);
    while (record && record->handle != handle)
        record = record->next;
    pthread_rwlock_unlock(&registry->lock);
    return record;
}

void registry_hold(void *record)
{
    if (record)
        ((struct registered *)record)->holders++;
}

bool registry_drop(struct registry *registry, void *record)
{
    struct registered *dropped = record;
    if (!dropped || --dropped->holders)
        return false;
    pthread_rwlock_wrlock(&registry->lock);
    struct registered **at = bucket(registry, dropped->handle);
    while (*at != dropped)
        at = &(*at)->next;
    *at = dropped->next;
    pthread_rwlock_unlock(&registry->lock);
    return true;
}
