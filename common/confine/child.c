#include "common/confine/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

int child_start(int argc, char **argv, const char *compiler)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (argc < 2 || getppid() != strtol(argv[1], NULL, 10) || fcntl(CHILD_FD, F_SETFD, FD_CLOEXEC) < 0) {
        fprintf(stderr, "%s is started by honed, not by hand\n", program_invocation_short_name);
        return 2;
    }
    if (argc < 6)
        return 0;
    struct confinement to = {argv[3], (const char *[]){argv[4], argv[5]}, 2, argv + 6, argc - 6, compiler};
    struct error err;
    if (!confine(&to, &err)) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    return 0;
}
