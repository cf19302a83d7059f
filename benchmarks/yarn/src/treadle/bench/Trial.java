package treadle.bench;

/** The settings of one run: Tuning in yarn_peer.py, and a limit in seconds on the timed part. */
record Trial(int perHeartbeat, int processorWindow, double timeLimit) {}
