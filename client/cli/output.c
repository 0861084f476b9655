#include "client/cli/output.h"

#include "client/cli/terminal.h"
#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_open_as(int fd, const struct stat *file)
{
    struct stat open;
    return fstat(fd, &open) == 0 && file_is_same(&open, file);
}

/* A draft without a name leaves nothing behind if the command is killed, but NFS and others have none. */
static int open_draft(struct output *output)
{
    AUTO(free) char *folder = path_folder(output->path);
    int fd = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    if (fd >= 0 || errno != EOPNOTSUPP)
        return fd;
    output->is_named = true;
    return open(output->draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
}

bool output_open(struct output *output, const char *path, struct error *err)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return FAIL(err, ERR_USAGE, "%s: not a regular file", path);
    if (exists && (is_open_as(STDOUT_FILENO, &status) || is_open_as(STDERR_FILENO, &status)))
        return FAIL(err, ERR_USAGE, "%s: this command's own output goes there: name another file", path);
    AUTO(free) char *real = realpath(path, NULL);
    output->path = str_dup(real ? real : path);
    output->draft = str_format("%s.%d.tmp", output->path, getpid());
    int fd = open_draft(output);
    if (fd < 0)
        return FAIL_ERRNO(err, path);
    output->stream = mem_must(fdopen(fd, "w"));
    return true;
}

bool output_check(const struct output *output, struct error *err)
{
    return !ferror(output->stream) || FAIL_ERRNO(err, output->path);
}

bool output_commit(struct output *output, struct error *err)
{
    AUTO(free) char *open_as = str_format("/proc/self/fd/%d", fileno(output->stream));
    if (fflush(output->stream) != 0 || ferror(output->stream) ||
        (!output->is_named && linkat(AT_FDCWD, open_as, AT_FDCWD, output->draft, AT_SYMLINK_FOLLOW) < 0))
        return FAIL_ERRNO(err, output->path);
    output->is_named = true;
    if (fclose(TAKE(output->stream)) != 0 || rename(output->draft, output->path) < 0)
        return FAIL_ERRNO(err, output->path);
    output->is_named = false;
    return true;
}

void output_clear(struct output *output)
{
    if (output->stream)
        fclose(output->stream);
    if (output->is_named)
        unlink(output->draft);
    free(output->path);
    free(output->draft);
    *output = (struct output){0};
}

bool output_write_json(const char *path, const json_t *value, struct error *err)
{
    AUTO_OUTPUT output = {0};
    if (!output_open(&output, path, err))
        return false;
    json_dumpf(value, output.stream, JSON_COMPACT | JSON_ENCODE_ANY);
    fputc('\n', output.stream);
    return output_commit(&output, err);
}

void output_print(const json_t *output)
{
    static const char *const parts[][2] = {
        {"results", "result"}, {"trials", "trial"}, {"data_files", "data file"}};
    say(stdout, "Wrote %s", show_member(output, "output"));
    for (size_t i = 0, shown = 0; i < COUNT(parts); i++)
        if (json_object_get(output, parts[i][0]))
            say(stdout, "%s %s", shown++ ? "," : ":",
                show_count(json_get_int(output, parts[i][0]), parts[i][1]));
    putchar('\n');
}
