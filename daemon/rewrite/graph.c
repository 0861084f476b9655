#include "daemon/rewrite/graph.h"

static void make_room(struct graph *graph, uint32_t node)
{
    while (graph->node_count <= node)
        PUSH(graph->nodes, graph->node_count) = (struct graph_node){0};
}

void graph_link(struct graph *graph, uint32_t from, uint32_t to)
{
    make_room(graph, MAX(from, to));
    if (graph->nodes[from].marked) {
        graph_mark(graph, to);
        return;
    }
    PUSH(graph->edges, graph->edge_count) = (struct graph_edge){to, graph->nodes[from].last_edge};
    graph->nodes[from].last_edge = graph->edge_count;
}

void graph_mark(struct graph *graph, uint32_t node)
{
    make_room(graph, node);
    AUTO(free) uint32_t *queue = NULL;
    size_t count = 0;
    if (!graph->nodes[node].marked)
        PUSH(queue, count) = node;
    graph->nodes[node].marked = true;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t edge = graph->nodes[queue[i]].last_edge; edge; edge = graph->edges[edge - 1].previous) {
            uint32_t to = graph->edges[edge - 1].to;
            if (!graph->nodes[to].marked)
                PUSH(queue, count) = to;
            graph->nodes[to].marked = true;
        }
    }
}

bool graph_is_marked(const struct graph *graph, uint32_t node)
{
    return node < graph->node_count && graph->nodes[node].marked;
}

void graph_clear(struct graph *graph)
{
    free(graph->nodes);
    free(graph->edges);
    *graph = (struct graph){0};
}
