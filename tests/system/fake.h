/* What fake.c and fake_nvml.c share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))

/* From the file that $HONE_FAKE names. NULL if it is not set. Lasts until this thread's next call. */
const char *setting(const char *name);
bool is_set_to(const char *name, const char *wanted);

#define CARD_UUID_BYTES "\x01\x23\x45\x67\x89\xab\xcd\xef\x00\x0f\xf0\xff\x10\x20\x30\x40"
enum { CARD_BUS = 0xcb };
/* From now on, the card draws the power of a kernel with this work-group size. */
void card_launches(size_t local);
