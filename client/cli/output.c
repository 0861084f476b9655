#include "client/cli/output.h"

#include "client/cli/terminal.h"
#include "common/base/file.h"

#include <sys/stat.h>
#include <unistd.h>

static bool is_open_as(int fd, const struct stat *file)
{
    struct stat open;
    return fstat(fd, &open) == 0 && file_is_same(&open, file);
}

bool output_write(const char *path, const struct buf *contents, struct error *err)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return FAIL(err, ERR_USAGE, "%s: not a regular file", path);
    if (exists && (is_open_as(STDOUT_FILENO, &status) || is_open_as(STDERR_FILENO, &status)))
        return FAIL(err, ERR_USAGE, "%s: this command's own output goes there: name another file", path);
    AUTO(free) char *real = realpath(path, NULL);
    return file_write(real ? real : path, contents->data, contents->size, err);
}

bool output_write_json(const char *path, const json_t *value, struct error *err)
{
    AUTO_BUF text = {0};
    json_append(&text, value);
    buf_puts(&text, "\n");
    return output_write(path, &text, err);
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
