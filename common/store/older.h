/* Reading a database that the daemon has not migrated yet. */
#pragma once

#include "common/store/store.h"

/* Makes a database at an earlier schema read as it will once it is migrated, to this connection. Writes
 * nothing. */
bool store_view_as_migrated(struct store *store, size_t version, struct error *err);
