/* The numbers that the method rests on; docs/relational.md explains them. */
#pragma once

/* A mean over fewer references than this is not tested. */
#define MIN_REFERENCES 30
/* A relation rose if its mean grew by this factor, and by this many standard errors. */
#define MIN_RISE 1.25
#define MIN_Z 4.0
/* The part of some calls that one explanation has to cover before it is followed. */
#define MAJORITY 0.6
/* The least part of the work that is worth a finding. */
#define MIN_SHARE 0.1
/* Counts that agree this closely come from the same rounds of one loop. */
#define IN_STEP_TOLERANCE 0.05
/* Two builds of one program have at least this part of the smaller one's functions in common. */
#define MIN_KINSHIP 0.5
/* Time counts as longer from this factor on; a busy machine alone can come close to it. */
#define MIN_SLOWDOWN 2.0
