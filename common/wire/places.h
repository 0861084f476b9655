/* Where the socket, the database and the caches are. */
#pragma once

#include "common/base/error.h"

#include <limits.h>
#include <sys/un.h>

#define SYSTEM_SOCKET "/run/hone/hone.sock"

struct places {
    char socket[PATH_MAX];
    char state[PATH_MAX]; /* holds hone.db and the jobs' data files */
    char cache[PATH_MAX];
    /* The daemon is this user's own: a client may start it, and may read its database while it is down. */
    bool own;
};

/* From HONE_DIR, HONE_SOCKET and the XDG variables. A client prefers the system service, if it is there, to
 * the XDG folders; a daemon never does. */
void places_for_client(struct places *out);
void places_for_daemon(struct places *out);
/* Those of this user's own daemon, whatever other daemon there is. */
void places_for_user(struct places *out);
/* From now on a relative variable is taken from the present working folder. Call it once, before any other.
 */
void places_anchor(void);
/* Everything in one folder. */
void places_in_folder(struct places *out, const char *folder);

/* The caller frees. A daemon holds the lock for as long as it lives. */
char *places_database(const struct places *places);
char *places_lock(const struct places *places);

/* A program that hone starts: beside the running one in a build tree, and in libexec once installed. The
 * caller frees. */
char *places_helper(const char *name);

/* A path longer than sun_path is reached through its folder's descriptor, which the caller closes (it is -1
 * otherwise) once the address has been used. */
bool socket_address(const char *path, struct sockaddr_un *out, int *folder_fd, struct error *err);

/* A connected socket, or -1 with ERR_NO_DAEMON (nobody listens), ERR_TIMEOUT or ERR_DENIED. */
int socket_connect(const char *path, double deadline, struct error *err);
