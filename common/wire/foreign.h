/* Trials that another tuner made, as the setting "foreign" of a submission carries them: a list of groups
 *
 *     {"problem"?: {...}, "trials": [{"config": {...}, "time": NUMBER or null}, ...]}
 *
 * with the fastest trial first. Times have any unit, and compare only within a group; null is a failure. */
#pragma once

enum { FOREIGN_MAX_GROUPS = 8, FOREIGN_MAX_TRIALS = 600 /* in a group */ };
