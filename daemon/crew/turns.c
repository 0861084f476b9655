#include "daemon/crew/turns.h"

#include "daemon/runtime/settings.h"

/* Urgent jobs may jump other users' for one part in so many of the time. */
enum { URGENT_SHARE = 4 };

static TAILQ_HEAD(, turn) turns = TAILQ_HEAD_INITIALIZER(turns); /* held and waiting, oldest first */
static struct event changed;
static bool paused;

static struct user {
    int64_t owner;
    double served_at;
    double repaid_at; /* when the time of their urgent turns will have been made up for */
} * users;
static size_t user_count;

static struct user *user_of(const struct turn *turn)
{
    for (size_t i = 0; i < user_count; i++)
        if (users[i].owner == turn->owner)
            return &users[i];
    PUSH(users, user_count) = (struct user){turn->owner};
    return &users[user_count - 1];
}

static bool jumps_others(const struct turn *turn)
{
    return turn->urgent && user_of(turn)->repaid_at <= clock_now() + (URGENT_SHARE - 1) * settings.turn;
}

static bool goes_before(const struct turn *a, const struct turn *b)
{
    if (a->owner == b->owner)
        return a->urgent != b->urgent ? a->urgent : a->seconds_left < b->seconds_left;
    if (a->jumps != b->jumps)
        return a->jumps;
    double served_at = user_of(a)->served_at;
    return served_at < user_of(b)->served_at;
}

static bool may_start(const struct turn *turn)
{
    const struct turn *other, *first = NULL;
    TAILQ_FOREACH (other, &turns, entry) {
        if (!(other->devices & turn->devices))
            continue;
        if (other->held)
            return false;
        if (!first || goes_before(other, first))
            first = other;
    }
    return !paused && first == turn;
}

bool turn_take(struct turn *turn, const bool *cancelled)
{
    TAILQ_INSERT_TAIL(&turns, turn, entry);
    turn->jumps = jumps_others(turn);
    while (!*cancelled && !may_start(turn))
        event_wait(&changed, INFINITY);
    if (*cancelled) {
        TAILQ_REMOVE(&turns, turn, entry);
        turns_wake();
        return false;
    }
    turn->held = true;
    turn->since = user_of(turn)->served_at = clock_now();
    return true;
}

void turn_give(struct turn *turn)
{
    if (!turn->held)
        return;
    turn->held = false;
    TAILQ_REMOVE(&turns, turn, entry);
    struct user *user = user_of(turn);
    if (turn->urgent)
        user->repaid_at = fmax(user->repaid_at, turn->since) + URGENT_SHARE * (clock_now() - turn->since);
    /* Settled here and not while choosing, or waiters who look at different moments could each see another
     * first. */
    struct turn *other;
    TAILQ_FOREACH (other, &turns, entry)
        other->jumps = jumps_others(other);
    turns_wake();
}

bool turn_is_over(const struct turn *turn)
{
    bool had_enough = clock_now() - turn->since >= settings.turn;
    const struct turn *other;
    TAILQ_FOREACH (other, &turns, entry) {
        if (other->held || !(other->devices & turn->devices))
            continue;
        bool own = other->owner == turn->owner;
        if (!turn->urgent && (own ? other->urgent : other->jumps))
            return true;
        if (had_enough && (!own || (!turn->urgent && other->seconds_left < turn->seconds_left)))
            return true;
    }
    return paused;
}

void turns_wake(void)
{
    event_notify(&changed);
}

void turns_pause(bool pause)
{
    paused = pause;
    turns_wake();
}

bool turns_are_paused(void)
{
    return paused;
}
