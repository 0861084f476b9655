/* What the layer notes in the ledger about launches. */
#pragma once

#include "client/layer/layer.h"

/* Notes which arguments vary, and which memory objects overlap. Under the function's mutex. */
void watch_args(const struct spot *spot, struct kernel *kernel);
/* The second of those alone. */
void watch_overlaps(struct site *site, struct kernel *kernel);

void watch_served(struct site *site, const struct offer *offer, size_t variant);
void watch_tell(struct site *site, const char *why);

/* Only a sample of the launches is timed. */
bool watch_wants_time(const struct site *site);
/* Adds the event's time once it completes, without holding a reference to it. */
void watch_time(struct site *site, cl_event event);
