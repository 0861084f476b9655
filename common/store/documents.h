/* The Documents method: for a caller that has a kernel's source and launches, but not its job. */
#pragma once

#include "common/store/queries.h"

query_answer query_documents;
