/*
 * Either of two peers may open a conversation with `hello`, which the other answers with `welcome`.
 *
 *     synvec verify greeting.pml             both say hello at once, and wait for ever
 *     synvec verify greeting.pml -D MENDED   a hello that crosses ours counts as the answer
 */
mtype = { hello, welcome, bye };
chan inbox[2] = [2] of { mtype };

#define MINE   inbox[_pid]
#define THEIRS inbox[1 - _pid]

active [2] proctype Peer() {
    if
    :: MINE?hello -> THEIRS!welcome
    :: THEIRS!hello;
       if
       :: MINE?welcome
#ifdef MENDED
       :: MINE?hello
#endif
       fi
    fi;
    THEIRS!bye;
    MINE?bye
}
