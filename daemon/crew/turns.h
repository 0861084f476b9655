/* Who has the devices. One job at a time has a device, so that timings do not disturb each other.
 *
 * Among those waiting, an urgent one goes first, unless its user's urgent ones have had their share; then the
 * user who has waited longest since their last turn; then, of that user's jobs, an urgent one, or else the
 * one with the least budget left. */
#pragma once

#include "daemon/runtime/fiber.h"

struct turn {
    int64_t owner;
    uint64_t devices;
    bool urgent;
    double seconds_left; /* the holder keeps this up to date */

    bool held, jumps;
    double since;
    TAILQ_ENTRY(turn) entry;
};

/* False if `*cancelled` turned true first; turns_wake has it looked at. */
bool turn_take(struct turn *turn, const bool *cancelled);
void turn_give(struct turn *turn);
/* Whether the holder should finish what is in flight and give the devices up. */
bool turn_is_over(const struct turn *turn);
void turns_wake(void);

/* While paused, nobody is given a turn. */
void turns_pause(bool paused);
bool turns_are_paused(void);
