/* Preloaded, it makes every folder seem to be on NFS. */
#include <linux/magic.h>
#include <sys/vfs.h>

__attribute__((visibility("default"))) int statfs(const char *path, struct statfs *out)
{
    (void)path;
    *out = (struct statfs){.f_type = NFS_SUPER_MAGIC};
    return 0;
}
