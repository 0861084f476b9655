/* What a worker may do besides opening files: system calls, capabilities and resource limits. */
#include "common/confine/confine.h"

#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/sockios.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LARGEST_FILE ((rlim_t)1 << 30)

static const char *const refused[] = {
    /* Sockets. NVIDIA's driver makes and binds one of its own, so what is refused is talking. */
    "connect",
    "accept",
    "accept4",
    "sendmsg",
    "sendmmsg",
    "io_uring_setup",
    /* Other processes, and leaving the group that the daemon kills. */
    "tkill",
    "pidfd_open",
    "pidfd_getfd",
    "pidfd_send_signal",
    "ptrace",
    "process_vm_readv",
    "process_vm_writev",
    "process_madvise",
    "setsid",
    "setpgid",
    "setpriority",
    "ioprio_set",
    "perf_event_open",
    "shmget",
    "shmat",
    "shmctl",
    "semget",
    "semop",
    "semtimedop",
    "semctl",
    "msgget",
    "msgsnd",
    "msgrcv",
    "msgctl",
    "mq_open",
    "mq_unlink",
    "migrate_pages",
    "keyctl",
    "add_key",
    "request_key",
    /* Changes by path that Landlock does not see, or not in every version. */
    "truncate",
    "chown",
    "lchown",
    "fchownat",
    "setxattr",
    "lsetxattr",
    "fsetxattr",
    "removexattr",
    "lremovexattr",
    "fremovexattr",
    "open_by_handle_at",
    "mount",
    "unshare",
    "setns",
    "bpf",
    "userfaultfd",
};

/* Linkers and drivers expect these to succeed, and need nothing to come of it. */
static const char *const ignored[] = {
    "chmod",     "fchmod",    "fchmodat",           "fchown",         "utime",        "utimes",
    "utimensat", "futimesat", "sched_setscheduler", "sched_setparam", "sched_setattr"};

/* Too new for libseccomp 2.5 to name, and numbered alike on every architecture. */
enum { SYS_FCHMODAT2 = 452, SYS_SETXATTRAT = 463, SYS_REMOVEXATTRAT = 466 };

static bool add_named(scmp_filter_ctx filter, uint32_t action, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int call = seccomp_syscall_resolve_name(names[i]);
        if (call >= 0 && seccomp_rule_add(filter, action, call, 0) < 0)
            return false;
    }
    return true;
}

static bool filter_calls(struct error *err)
{
    if (prctl(PR_GET_SECCOMP) < 0)
        return true;
    const scmp_datum_t self = getpid(), word = UINT32_MAX;
    const struct {
        int call;
        struct scmp_arg_cmp when;
    } conditions[] = {
        {SCMP_SYS(socket), {0, SCMP_CMP_NE, AF_UNIX}},
        {SCMP_SYS(sendto), {4, SCMP_CMP_NE, 0}},
        {SCMP_SYS(kill), {0, SCMP_CMP_NE, self}},
        {SCMP_SYS(tgkill), {0, SCMP_CMP_NE, self}},
        {SCMP_SYS(rt_sigqueueinfo), {0, SCMP_CMP_NE, self}},
        {SCMP_SYS(rt_tgsigqueueinfo), {0, SCMP_CMP_NE, self}},
        {SCMP_SYS(prlimit64), {0, SCMP_CMP_NE, 0}},
        {SCMP_SYS(prctl), {0, SCMP_CMP_MASKED_EQ, word, PR_SET_PDEATHSIG}},
        {SCMP_SYS(fcntl), {1, SCMP_CMP_MASKED_EQ, word, F_SETOWN}},
        {SCMP_SYS(fcntl), {1, SCMP_CMP_MASKED_EQ, word, F_SETOWN_EX}},
        {SCMP_SYS(ioctl), {1, SCMP_CMP_MASKED_EQ, word, FIOSETOWN}},
        {SCMP_SYS(ioctl), {1, SCMP_CMP_MASKED_EQ, word, SIOCSPGRP}},
    };
    const int unnamed[] = {SYS_FCHMODAT2, SYS_SETXATTRAT, SYS_REMOVEXATTRAT};

    scmp_filter_ctx filter = mem_must(seccomp_init(SCMP_ACT_ALLOW));
    bool ok = add_named(filter, SCMP_ACT_ERRNO(EPERM), refused, COUNT(refused)) &&
              add_named(filter, SCMP_ACT_ERRNO(0), ignored, COUNT(ignored));
    for (size_t i = 0; ok && i < COUNT(conditions); i++)
        ok = seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EPERM), conditions[i].call, 1,
                                    &conditions[i].when) == 0;
    for (size_t i = 0; ok && i < COUNT(unnamed); i++)
        ok = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), unnamed[i], 0) == 0;
    /* A thread may pin itself, but not the daemon. */
    ok = ok && seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(sched_setaffinity), 1,
                                SCMP_A0(SCMP_CMP_NE, 0)) == 0;
    ok = ok && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return ok || FAIL(err, ERR_FAILED, "the system call filter could not be loaded");
}

void confine_limit(int resource, uint64_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0)
        setrlimit(resource, &(struct rlimit){MIN(limit.rlim_cur, most), MIN(limit.rlim_max, most)});
}

static void limit_resources(void)
{
    confine_limit(RLIMIT_CORE, 0);
    confine_limit(RLIMIT_FSIZE, LARGEST_FILE);
    confine_limit(RLIMIT_NOFILE, 4096);
#ifndef __SANITIZE_ADDRESS__
    /* Not RLIMIT_AS: GPU drivers reserve terabytes of addresses that they never touch. */
    confine_limit(RLIMIT_DATA, (rlim_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
#endif
    AUTO_FD fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    fd_write(fd, "1000", 4);
}

bool confine(const struct confinement *to, struct error *err)
{
    limit_resources();
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return FAIL_ERRNO(err, "prctl");
    if (!confine_files(to, err))
        return false;
    /* A daemon run by root must not pass its powers on. */
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    if (syscall(SYS_capset, &header, none) < 0)
        return FAIL_ERRNO(err, "capset");
    return filter_calls(err);
}
