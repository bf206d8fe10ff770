/*
 * Byte stuffing. A FLAG ends a frame, so a FLAG in the payload is sent with an ESCAPE before it.
 * The sender picks any payload, and the receiver must get it back.
 *
 *     synvec verify framing.pml             a payload that holds ESCAPE arrives changed
 *     synvec verify framing.pml -D MENDED   ESCAPE is escaped too
 */
#define LENGTH 3

mtype = { FLAG, ESCAPE, PLAIN };
chan wire = [0] of { mtype };
chan payload = [LENGTH] of { mtype };    /* what was meant, for the check */

#ifdef MENDED
#define IS_SPECIAL(b) (b == FLAG || b == ESCAPE)
#else
#define IS_SPECIAL(b) (b == FLAG)
#endif

active proctype Sender() {
    mtype b;
    byte i;
    for (i : 1 .. LENGTH) {
        if
        :: b = PLAIN
        :: b = FLAG
        :: b = ESCAPE
        fi;
        payload!b;
        if
        :: IS_SPECIAL(b) -> wire!ESCAPE
        :: else
        fi;
        wire!b
    }
    wire!FLAG
}

active proctype Receiver() {
    mtype b, meant;
    do
    :: wire?FLAG -> break
    :: if
       :: wire?ESCAPE -> wire?b
       :: wire?PLAIN -> b = PLAIN
       fi;
       payload?meant;
       assert(b == meant)
    od;
    assert(empty(payload))
}
