/*
 * An automaton reads a binary number, highest digit first, and accepts the multiples of six. It keeps only
 * the remainder by three and the last digit. The feeder tries every number of up to DIGITS digits.
 *
 *     synvec verify multiples_of_six.pml
 *     synvec verify multiples_of_six.pml --ltl-formula '[] (number != 42 || !accepted)'   the digits of 42
 */
#ifndef DIGITS
#define DIGITS 8
#endif

chan digits = [0] of { bit };
chan answers = [0] of { bool };

int number;
bool accepted;

active proctype Acceptor() {
    bit digit;
end_zero:
    if
    :: digits?0 -> answers!true; goto end_zero
    :: digits?1 -> answers!false; goto end_one
    fi;
end_one:
    digits?digit;
    answers!false;
    if
    :: digit == 0 -> goto end_two
    :: digit == 1 -> goto end_zero
    fi;
end_two:
    digits?digit;
    answers!false;
    if
    :: digit == 0 -> goto end_one
    :: digit == 1 -> goto end_two
    fi
}

active proctype Feeder() {
    byte length;
    bit digit;
    bool answer;
    for (length : 1 .. DIGITS) {
        select (digit : 0 .. 1);
        digits!digit;
        answers?answer;
        d_step { number = 2 * number + digit; accepted = answer }
        assert(accepted == (number % 6 == 0))
    }
}
