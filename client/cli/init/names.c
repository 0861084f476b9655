#include "client/cli/init/names.h"

#include <regex.h>
#include <stddef.h>

const char *const axis_patterns[] = {"x$", "y$", "z$"};
const char *const side_patterns[] = {"width|cols|columns|^w$|x$", "height|rows|^h$|y$", "depth|z$"};

bool name_matches(const char *name, const char *pattern)
{
    regex_t regex;
    bool found = regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0 &&
                 regexec(&regex, name, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

int macro_guess(const char *name)
{
    return name_matches(name, EXTENT_MACROS) ? 256 : name_matches(name, GROUP_MACROS) ? 16 : 1;
}
