/*
 * N philosophers sit at a round table, with one fork between each two. Each needs both forks to eat.
 *
 *     synvec verify philosophers.pml                 a deadlock: everyone holds one fork
 *     synvec verify philosophers.pml -D MENDED       none: the last philosopher starts on the right
 *     synvec verify philosophers.pml -D N=8          a larger table
 */
#ifndef N
#define N 5
#endif

#define LEFT  _pid
#define RIGHT ((_pid + 1) % N)

#ifdef MENDED
#define FIRST  (LEFT < RIGHT -> LEFT : RIGHT)
#define SECOND (LEFT < RIGHT -> RIGHT : LEFT)
#else
#define FIRST  LEFT
#define SECOND RIGHT
#endif

mtype = { take, drop };
chan fork[N] = [0] of { mtype };

active [N] proctype Philosopher() {
    do
    :: fork[FIRST]!take;
       fork[SECOND]!take;
eat:   fork[FIRST]!drop;
       fork[SECOND]!drop
    od
}

active [N] proctype Fork() {
end:
    do
    :: fork[_pid - N]?take;
       fork[_pid - N]?drop
    od
}
