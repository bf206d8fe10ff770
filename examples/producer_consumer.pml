/*
 * Producers and a consumer share a ring buffer.
 *
 *     synvec verify producer_consumer.pml             two producers see the same free slot
 *     synvec verify producer_consumer.pml -D MENDED   the test and the write are one step
 */
#ifndef PRODUCERS
#define PRODUCERS 2
#endif
#define SIZE 2

bool full_slot[SIZE];
byte head, tail, count;

inline put() {
    assert(!full_slot[tail]);
    full_slot[tail] = true;
    tail = (tail + 1) % SIZE;
    count++
}

active [PRODUCERS] proctype Producer() {
    do
#ifdef MENDED
    :: atomic { count < SIZE -> put() }
#else
    :: count < SIZE -> atomic { put() }
#endif
    od
}

active proctype Consumer() {
    do
    :: atomic {
           count > 0;
           assert(full_slot[head]);
           full_slot[head] = false;
           head = (head + 1) % SIZE;
           count--
       }
    od
}
