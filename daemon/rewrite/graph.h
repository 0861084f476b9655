/* A directed graph on small integers that knows which nodes the marked ones lead to. Starts as {0}. */
#pragma once

#include "common/base/mem.h"

struct graph {
    struct graph_node {
        uint32_t last_edge; /* from 1 */
        bool marked;
    } * nodes;
    struct graph_edge {
        uint32_t to, previous;
    } * edges;
    size_t node_count, edge_count;
};

/* Marks spread along edges at once, in whichever order the two are added, and cross each edge once. */
void graph_link(struct graph *graph, uint32_t from, uint32_t to);
void graph_mark(struct graph *graph, uint32_t node);
bool graph_is_marked(const struct graph *graph, uint32_t node);
void graph_clear(struct graph *graph);
