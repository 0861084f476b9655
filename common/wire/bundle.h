/* What `hone export` writes and `hone import` sends. docs/fleet.md describes it. */
#pragma once

#define BUNDLE_FORMAT "hone-bundle"
enum { BUNDLE_VERSION = 1 };
/* And as many jobs. An import keeps a few bytes in memory for each. */
enum { BUNDLE_MAX_STUDIES = 2000000 };
/* Beside a study's "results": those that hone 0.1 must not take. */
#define BUNDLE_NEWER_RESULTS "newer_results"
/* Ends the object, with the hash of all that precedes it. */
#define BUNDLE_CHECKSUM_LINE "\n\"checksum\":\"%s\"}"

#define BUNDLE_IS_NONE "not a bundle: `hone export` makes one"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
