/* The daemon's settings, from flags and a config file. Set once at start. */
#pragma once

#include "common/wire/places.h"

struct settings {
    struct places places;
    char group[256];        /* whose members may submit, besides root and the daemon's own user */
    double idle_exit;       /* seconds; 0 is never */
    double builders;        /* 0 is one a core */
    double turn;            /* seconds that a job keeps a device while another user waits */
    double cache_size;      /* MiB */
    double max_buffers;     /* MiB, for one job's arguments */
    double max_timeout;     /* seconds that a job may allow a build or a launch */
    double max_data;        /* MiB of data files, for each user */
    double max_jobs;        /* queued, for each user */
    double max_connections; /* for each user */
    bool no_confine, verbose;
    bool shared; /* other users can reach the socket */
};

extern struct settings settings;

/* Prints and exits for --help and --version. Failures are ERR_USAGE. */
bool settings_load(int argc, char **argv, struct error *err);
