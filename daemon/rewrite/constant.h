/* An argument's bytes as OpenCL C. Both functions append whole lines. */
#pragma once

#include "common/base/buf.h"
#include "daemon/rewrite/rewrite.h"

/* The prefix that a parameter is given, to free its name. No name that a transform makes starts with it. */
#define RENAMED "hone_arg_"

/* `type` is the parameter's type as it is written, such as "const unsigned int", or NULL if that is not sure.
 * A built-in scalar type gets a literal; any other is made from the bytes. */

/* Declares the argument's name, with the type of the renamed parameter and the constant's value. */
void constant_declare(const struct arg_edit *arg, const char *type, struct buf *out);
/* Returns from the kernel unless the parameter has the value, from which the compiler learns that it has. */
void constant_test(const struct arg_edit *arg, const char *type, struct buf *out);
