#pragma once

/* The honed beside this program or near this library, or else its bare name, for the PATH. The caller frees.
 */
char *client_daemon_program(void);
