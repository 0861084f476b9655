/* One line an event on standard error. Under the journal a line starts with its priority, else with
 * the time. */
#pragma once

#include "common/base/mem.h"

enum log_level { LEVEL_ERROR = 3, LEVEL_WARNING = 4, LEVEL_INFO = 6, LEVEL_DEBUG = 7 };

void log_start(enum log_level most);
void log_line(enum log_level level, const char *format, ...) PRINTF(2, 3);
