/*
 * A vending machine, its customer, and a display that blinks for ever.
 *
 *     synvec verify vending.pml --fair             the last drink is gone, and the machine keeps a coin
 *     synvec verify vending.pml -D MENDED          `served` fails if only the display is ever scheduled
 *     synvec verify vending.pml -D MENDED --fair   everything holds
 */
#define CAPACITY 2

mtype = { coin, choose, cancel };
chan panel = [0] of { mtype };

byte stock = CAPACITY;
bool paid, pouring, refunding, lit;

active proctype Customer() {
    do
    :: panel!coin;
       if
       :: panel!choose
       :: panel!cancel
       fi
    od
}

active proctype Machine() {
    do
    :: panel?coin;
       paid = true;
       if
       :: panel?cancel -> refunding = true
       :: panel?choose;
          if
          :: stock > 0 -> pouring = true; stock--
#ifdef MENDED
          :: else -> refunding = true
#else
          :: else
#endif
          fi
       fi;
       atomic { paid = false; pouring = false; refunding = false }
    :: stock == 0 -> stock = CAPACITY
    od
}

active proctype Display() {
    do
    :: lit = !lit
    od
}

ltl no_free_drink { [] (pouring -> paid) }
ltl never_both { [] !(pouring && refunding) }
ltl served { [] (paid -> (paid U (pouring || refunding))) }
