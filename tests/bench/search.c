/* bench-search: scores the daemon's search on a recorded space. The score is the space's best time over the
 * best time among the first N trials, failures counted, averaged over seeds. */
#include "daemon/search/search.h"
#include "tests/bench/search_recording.h"

#include <math.h>
#include <stdio.h>

enum { IN_FLIGHT = 8, TRIALS = 200, MAX_SEED = 1000000000 };
static const size_t MARKS[] = {20, 50, 100, TRIALS};
static const char USAGE[] = "usage: bench-search SPACE.csv [--prior OTHER.csv] [--seeds N] [--first-seed N]";

struct options {
    const char *space, *prior;
    unsigned long seeds, first_seed;
    bool help;
};

struct run {
    size_t rows[TRIALS], count; /* in the order that they were proposed and reported */
};

static struct run drive(struct search *search, const struct recording *recording)
{
    struct run run = {0};
    for (size_t reported = 0;; reported++) {
        choice config[SPACE_MAX_KNOBS];
        while (run.count < MIN(reported + IN_FLIGHT, TRIALS) && search_propose(search, config))
            run.rows[run.count++] = configs_find(&recording->configs, config);
        if (reported == run.count)
            return run;
        size_t row = run.rows[reported];
        search_report(search, configs_at(&recording->configs, row), recording->ms[row]);
    }
}

/* Returns how many of the other space's trials have a counterpart here. */
static size_t add_prior(struct search *search, const struct recording *recording,
                        const struct recording *other, uint64_t seed)
{
    /* With the same seed, both searches would draw the same samples. */
    AUTO(search_free) struct search *earlier =
        search_new(other->space, &(struct search_settings){.seed = ~seed});
    struct run run = drive(earlier, other);
    size_t added = 0;
    for (size_t i = 0; i < run.count; i++) {
        choice config[SPACE_MAX_KNOBS];
        if (recording_translate(other, configs_at(&other->configs, run.rows[i]), recording, config)) {
            search_add_prior(search, 0, config, other->ms[run.rows[i]]);
            added++;
        }
    }
    return added;
}

static double score(const struct run *run, const struct recording *recording, size_t trials)
{
    double best = INFINITY;
    for (size_t i = 0; i < MIN(trials, run->count); i++)
        best = MIN(best, recording->ms[run->rows[i]]);
    return recording->best_ms / best;
}

static bool bench(const struct options *options, struct error *err)
{
    AUTO(recording_free) struct recording *recording = recording_read(options->space, err);
    AUTO(recording_free) struct recording *other = NULL;
    if (!recording || (options->prior && !(other = recording_read(options->prior, err))))
        return false;

    double sums[COUNT(MARKS)] = {0};
    size_t borrowed = 0;
    for (uint64_t seed = options->first_seed; seed < options->first_seed + options->seeds; seed++) {
        struct search_settings settings = {.seed = seed};
        AUTO(search_free) struct search *search = search_new(recording->space, &settings);
        borrowed += other ? add_prior(search, recording, other, seed) : 0;
        struct run run = drive(search, recording);
        for (size_t i = 0; i < COUNT(MARKS); i++)
            sums[i] += score(&run, recording, MARKS[i]);
    }
    if (other && !borrowed)
        return FAIL(err, ERR_USAGE, "%s: none of its trials has the parameters and values of %s",
                    options->prior, options->space);
    for (size_t i = 0; i < COUNT(MARKS); i++)
        printf("%s\"at%zu\": %.4f", i ? ", " : "{", MARKS[i], sums[i] / (double)options->seeds);
    puts("}");
    return true;
}

static bool parse_count(const char *option, const char *text, unsigned long *out, struct error *err)
{
    char *end;
    unsigned long count = strtoul(text, &end, 10);
    if (*end || count < 1 || count > MAX_SEED)
        return FAIL(err, ERR_USAGE, "%s: \"%s\" is not a whole number from 1 to %d", option, text, MAX_SEED);
    *out = count;
    return true;
}

static bool parse_options(char **args, struct options *options, struct error *err)
{
    for (; *args; args++) {
        const char *word = *args;
        unsigned long *count = str_eq(word, "--seeds")        ? &options->seeds
                               : str_eq(word, "--first-seed") ? &options->first_seed
                                                              : NULL;
        if (count || str_eq(word, "--prior")) {
            if (!*++args)
                return FAIL(err, ERR_USAGE, "%s needs a value\n%s", word, USAGE);
            if (!count)
                options->prior = *args;
            else if (!parse_count(word, *args, count, err))
                return false;
        } else if (str_eq(word, "--help") || str_eq(word, "-h")) {
            options->help = true;
        } else if (word[0] == '-' || options->space) {
            return FAIL(err, ERR_USAGE, "unexpected \"%s\"\n%s", word, USAGE);
        } else {
            options->space = word;
        }
    }
    return options->space || options->help || FAIL(err, ERR_USAGE, "no space given\n%s", USAGE);
}

int main(int argc __attribute__((unused)), char **argv)
{
    struct options options = {.seeds = 50, .first_seed = 1};
    struct error err = {ERR_FAILED, "cannot write"};
    if (parse_options(argv + 1, &options, &err) && (options.help ? puts(USAGE) >= 0 : bench(&options, &err)))
        return 0;
    fprintf(stderr, "bench-search: %s\n", err.message);
    return error_exit_status(err.code);
}
