/*
 * A sender repeats each item until it is acknowledged. The link may lose frames and acknowledgements.
 *
 *     synvec verify stop_and_wait.pml             a lost acknowledgement delivers one item twice
 *     synvec verify stop_and_wait.pml -D MENDED   an alternating bit tells a repeat from a new item
 */
#define ITEMS 3

chan frames = [1] of { bit, byte };
chan acks = [1] of { bit };

active proctype Sender() {
    bit turn;
    byte item;
    do
    :: frames!turn, item;
       if
       :: acks?eval(turn) -> turn = !turn; item = (item + 1) % ITEMS
       :: timeout
       fi
    od
}

active proctype Receiver() {
    bit turn, awaited;
    byte item, next;
    do
    :: frames?turn, item;
       if
#ifdef MENDED
       :: turn != awaited    /* a repeat */
#endif
       :: else ->
          assert(item == next);
          next = (next + 1) % ITEMS;
          awaited = !awaited
       fi;
       acks!turn
    od
}

active proctype Link() {
    do
    :: frames?_, _ -> printf("a frame is lost\n")
    :: acks?_ -> printf("an acknowledgement is lost\n")
    od
}
