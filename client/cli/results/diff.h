#pragma once

/* A unified diff from a job's assembled source to a variant of it; the caller frees. It follows the #line
 * directives and leaves them out, so that its hunks are against the user's own files. */
char *diff_sources(const char *original, const char *variant);
