/*
 * A semaphore guards a critical section. The first worker that needs it sets it up.
 *
 *     synvec verify semaphore.pml             a late worker sets it up again, while it is taken
 *     synvec verify semaphore.pml -D MENDED   the test and the set-up are one step
 */
#ifndef WORKERS
#define WORKERS 2
#endif

bool ready;
byte permits, inside;

inline set_up() {
    if
    :: !ready -> permits = 1; ready = true
    :: else
    fi
}

inline acquire() { atomic { permits > 0 -> permits-- } }
inline release() { permits++ }

active [WORKERS] proctype Worker() {
#ifdef MENDED
    atomic { set_up() }
#else
    set_up();
#endif
    acquire();
    inside++;
    assert(inside == 1);
    inside--;
    release()
}
