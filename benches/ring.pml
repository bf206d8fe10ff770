/* A ring of philosophers that cannot deadlock: each takes the lower of its forks first. */
#ifndef N
#define N 9
#endif

#define LOW (_pid == N - 1 -> 0 : _pid)
#define HIGH (_pid == N - 1 -> _pid : _pid + 1)

bool taken[N];

active [N] proctype Philosopher() {
  do
  :: think: skip;
     d_step { !taken[LOW]; taken[LOW] = true };
     d_step { !taken[HIGH]; taken[HIGH] = true };
     eat: skip;
     taken[LOW] = false;
     taken[HIGH] = false
  od
}
