#pragma once

/* NVIDIA's compiler ignores #line in its messages, and says "<kernel>:LINE:" of the text as it was given.
 * This puts the file and line that the text's #line directives name in the place of each. The
 * caller frees. */
char *log_relabel(const char *log, const char *text);
