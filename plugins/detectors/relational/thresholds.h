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
