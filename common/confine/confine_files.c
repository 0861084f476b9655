/* What a worker may open: Landlock. */
#include "common/confine/confine.h"

#include "common/base/file.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Older kernel headers lack the last two. */
enum {
    READ = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    RUN = READ | LANDLOCK_ACCESS_FS_EXECUTE,
    WRITE = READ | LANDLOCK_ACCESS_FS_WRITE_FILE,
    ALL_OF_ABI_1 = (1 << 13) - 1,
    REFER = 1 << 13,
    TRUNCATE = 1 << 14,
    FOR_FILES =
        LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_EXECUTE | TRUNCATE,
    SPECIAL_FILES = LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
                    LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO,
};

static const struct {
    const char *pattern;
    uint64_t access;
} system_paths[] = {
    {"/{usr,opt,bin,sbin,lib*,nix/store}", RUN},
    {"/{sys,proc}", READ},
    {"/etc/{OpenCL,ld.so.*,alternatives,localtime,nvidia,os-release}", READ},
    {"/dev/{null,zero,random,urandom,nvidia*,dri,kfd,dxg,accel,mali*}", WRITE | TRUNCATE},
    {"/proc/self/task", WRITE | TRUNCATE}, /* drivers name their threads */
};

struct rules {
    int fd;
    uint64_t handled;
    const char *const *private;
    size_t private_count;
};

static void allow(const struct rules *rules, const char *path, uint64_t access)
{
    AUTO_FD fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return;
    struct landlock_path_beneath_attr rule = {access & rules->handled, fd};
    if (!S_ISDIR(status.st_mode))
        rule.allowed_access &= FOR_FILES;
    syscall(SYS_landlock_add_rule, rules->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

static bool is_within(const char *path, const char *folder)
{
    size_t length = str_eq(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

static void allow_matches(const struct rules *rules, const char *pattern, uint64_t access);

/* Landlock has no exceptions, so a folder that holds a private one is allowed entry by entry. */
static void allow_public(const struct rules *rules, const char *name, uint64_t access)
{
    AUTO(free) char *path = realpath(name, NULL);
    if (!path)
        return;
    for (size_t i = 0; i < rules->private_count; i++)
        if (is_within(path, rules->private[i]))
            return;
    for (size_t i = 0; i < rules->private_count; i++) {
        if (is_within(rules->private[i], path)) {
            AUTO(free) char *entries = path_join(path, "*");
            struct stat status;
            if (lstat(name, &status) == 0 && !S_ISLNK(status.st_mode))
                allow_matches(rules, entries, access);
            return;
        }
    }
    allow(rules, path, access);
}

static void allow_matches(const struct rules *rules, const char *pattern, uint64_t access)
{
    glob_t found;
    if (glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            allow_public(rules, found.gl_pathv[i], access);
    globfree(&found);
}

/* A driver or a compiler outside the system's folders finds its other parts beside its own file's folder. */
static void allow_installation(const struct rules *rules, const char *file)
{
    if (file[0] != '/')
        return;
    AUTO(free) char *folder = path_folder(file);
    AUTO(free) char *beside = str_format("%s/../{lib*,bin,share,include,*-linux-gnu}", folder);
    allow_public(rules, folder, RUN);
    allow_matches(rules, beside, RUN);
}

static void allow_icd_files(const struct rules *rules, const char *place)
{
    AUTO(free) char *pattern = str_ends(place, ".icd") ? str_dup(place) : path_join(place, "*.icd");
    allow_public(rules, place, RUN);
    glob_t found;
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            AUTO_BUF text = {0};
            struct error ignored;
            allow_public(rules, found.gl_pathv[i], READ);
            if (file_read(found.gl_pathv[i], 4096, &text, &ignored))
                allow_installation(rules, buf_text(&text));
        }
    }
    globfree(&found);
}

static void allow_code(const struct rules *rules, const char *path)
{
    allow_public(rules, path, RUN);
}

/* The environment is the daemon's, or comes from its state folder, so what it names is trusted. */
static void allow_environment(const struct rules *rules)
{
    static const struct {
        const char *name;
        void (*allow)(const struct rules *, const char *);
    } variables[] = {{"OCL_ICD_VENDORS", allow_icd_files},      {"OPENCL_VENDOR_PATH", allow_icd_files},
                     {"OCL_ICD_FILENAMES", allow_installation}, {"OPENCL_LAYERS", allow_code},
                     {"LD_LIBRARY_PATH", allow_code},           {"LD_PRELOAD", allow_code},
                     {CONFINE_FOLDERS_VARIABLE, allow_code}};
    for (size_t i = 0; i < COUNT(variables); i++) {
        const char *value = getenv(variables[i].name);
        AUTO(free) char *list = str_dup(value ? value : "");
        for (char *rest, *path = strtok_r(list, ":", &rest); path; path = strtok_r(NULL, ":", &rest))
            variables[i].allow(rules, path);
    }
    allow_icd_files(rules, "/etc/OpenCL/vendors");
    /* The hwloc 2.0 in PoCL's wheel opens the root to reach /sys, and Landlock cannot allow one folder alone.
     */
    if (getenv(CONFINE_FOLDERS_VARIABLE))
        allow(rules, "/", LANDLOCK_ACCESS_FS_READ_DIR);
}

bool confine_files(const struct confinement *to, struct error *err)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    /* Under version 1 no file can move between folders, which drivers' caches need. */
    if (abi < 2)
        return true;
    struct landlock_ruleset_attr handled = {ALL_OF_ABI_1 | REFER | (abi >= 3 ? TRUNCATE : 0)};
    AUTO_FD fd = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (fd < 0)
        return FAIL_ERRNO(err, "landlock_create_ruleset");
    struct rules rules = {fd, handled.handled_access_fs, to->private, to->private_count};
    for (size_t i = 0; i < COUNT(system_paths); i++)
        allow_matches(&rules, system_paths[i].pattern, system_paths[i].access);
    allow_environment(&rules);
    if (to->compiler)
        allow_installation(&rules, to->compiler);
    allow(&rules, to->writable, ~(uint64_t)SPECIAL_FILES);
    for (size_t i = 0; i < to->readable_count; i++)
        allow(&rules, to->readable[i], READ);
    return syscall(SYS_landlock_restrict_self, fd, 0) == 0 || FAIL_ERRNO(err, "landlock_restrict_self");
}
