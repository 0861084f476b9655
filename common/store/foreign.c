#include "common/store/foreign.h"

#include "common/store/sql.h"

json_t *store_foreign_trials(struct store *store, int64_t kernel_id, int64_t limit, struct error *err)
{
    return sql_objects(store, err,
                       "SELECT json_extract(j.settings, '$.foreign') AS 'groups:json' FROM kernel mine"
                       " JOIN kernel k ON k.name = mine.name AND k.owner = mine.owner"
                       " JOIN job j ON j.kernel_id = k.id"
                       " WHERE mine.id = ? AND json_type(j.settings, '$.foreign') = 'array'"
                       " ORDER BY k.id = mine.id DESC, j.id DESC LIMIT ?",
                       "ii", kernel_id, limit);
}
