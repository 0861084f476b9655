/* The layer's records, by the handle that the application knows. Safe on any thread; it allocates nothing. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* The first member of a record. */
struct registered {
    void *handle;
    atomic_size_t holders;
    struct registered *next;
};

enum { REGISTRY_BITS = 10 };

/* Starts as {PTHREAD_RWLOCK_INITIALIZER}. */
struct registry {
    pthread_rwlock_t lock;
    struct registered *buckets[1 << REGISTRY_BITS];
};

/* With one holder. */
void registry_add(struct registry *registry, struct registered *record, void *handle);
/* The record lasts for as long as the application may use the handle. */
void *registry_find(struct registry *registry, const void *handle);
/* Each takes NULL. After the last drop, which is true, the record is the caller's to free. That must come
 * before the driver's own release, since the driver may then give the handle out again. */
void registry_hold(void *record);
bool registry_drop(struct registry *registry, void *record);
