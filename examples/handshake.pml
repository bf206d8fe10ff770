/*
 * Alice and Bob authenticate each other with public keys and nonces, as in the protocol of Needham and
 * Schroeder. Eve owns the network, and is also a partner whom Alice may choose.
 *
 *     synvec verify handshake.pml             Eve passes Alice's call on, and Bob takes her for Alice
 *     synvec verify handshake.pml -D MENDED   Bob puts his name in his answer, as Lowe proposed
 */
mtype = { alice, bob, eve, nonce_a, nonce_b, nonce_e };

/* Only `reader` can open it. */
typedef Sealed { mtype reader, name, first, second };

chan network = [0] of { Sealed };
chan to_alice = [0] of { Sealed };
chan to_bob = [0] of { Sealed };

mtype alices_partner, bobs_partner;    /* Bob's is set once he is convinced */
bool eve_has_a, eve_has_b;

inline seal(message, for_whom, sender, one, two) {
    message.reader = for_whom; message.name = sender; message.first = one; message.second = two
}

active proctype Alice() {
    Sealed m;
    if
    :: alices_partner = bob
    :: alices_partner = eve
    fi;
    d_step { seal(m, alices_partner, alice, nonce_a, 0) }
    network!m;
end_waiting:
    to_alice?m;
end_cheated:
#ifdef MENDED
    m.first == nonce_a && m.name == alices_partner;
#else
    m.first == nonce_a;
#endif
    d_step { seal(m, alices_partner, 0, m.second, 0) }
    network!m
}

active proctype Bob() {
    Sealed m;
    mtype caller;
end_idle:
    to_bob?m;
    d_step { caller = m.name; seal(m, caller, bob, m.first, nonce_b) }
    network!m;
end_waiting:
    to_bob?m;
end_cheated:
    m.first == nonce_b -> bobs_partner = caller
}

inline learn(field) {
    d_step {
        eve_has_a = eve_has_a || field == nonce_a;
        eve_has_b = eve_has_b || field == nonce_b
    }
}

inline invent() {
    if
    :: name = alice
    :: name = bob
    :: name = eve
    fi;
    if
    :: nonce = nonce_e
    :: eve_has_a -> nonce = nonce_a
    :: eve_has_b -> nonce = nonce_b
    fi
}

/* She opens what is sealed for her. She may pass on the last message that she has caught, or forge one. */
active proctype Eve() {
    Sealed caught;
    mtype name, nonce;
end:
    do
    :: atomic {
           network?caught;
           if
           :: caught.reader == eve -> learn(caught.first); learn(caught.second)
           :: else
           fi
       }
    :: atomic { caught.reader == alice && Alice@end_waiting -> to_alice!caught }
    :: atomic { caught.reader == bob && (Bob@end_idle || Bob@end_waiting) -> to_bob!caught }
    :: atomic { Alice@end_waiting -> invent(); to_alice!alice, name, nonce, nonce_e }
    :: atomic { (Bob@end_idle || Bob@end_waiting) -> invent(); to_bob!bob, name, nonce, nonce_e }
    od
}

ltl authentic { [] (bobs_partner == alice -> alices_partner == bob) }
ltl secret { [] (bobs_partner == alice -> !eve_has_b) }
