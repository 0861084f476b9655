/* The hashes by which a job's trials and results are stored; see `key` and `shape` in struct job. */
#pragma once

#include "common/job/job.h"

struct hash identity_key(const struct job *job);
struct hash identity_shape(const struct job *job);
