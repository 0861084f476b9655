#include "daemon/runtime/log.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static enum log_level most_detailed = LEVEL_INFO;
static bool to_journal;

void log_start(enum log_level most)
{
    struct stat status = {0};
    fstat(STDERR_FILENO, &status);
    AUTO(free) char *stream =
        str_format("%llu:%llu", (unsigned long long)status.st_dev, (unsigned long long)status.st_ino);
    to_journal = str_eq(getenv("JOURNAL_STREAM"), stream);
    most_detailed = most;
}

void log_line(enum log_level level, const char *format, ...)
{
    if (level > most_detailed)
        return;
    char line[1024], stamp[32];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    /* Users' names and logs must not be able to forge a line. */
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    if (to_journal) {
        fprintf(stderr, "<%d>%s\n", level, line);
        return;
    }
    strftime(stamp, sizeof stamp, "%F %T", localtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    fprintf(stderr, "%s honed: %s\n", stamp, line);
}
