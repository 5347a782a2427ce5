/* witness.h: tells a signal to the whole process group from one to the recorder alone.
 *
 * The program stays in the recorder's group, so that job control and pipelines work as ever. A
 * signal to that group must then not be passed on, but nothing in a signal says how it was sent. So
 * a third member of the group blocks every signal, and /proc shows which are pending there.
 * .first:    the kernel signals the youngest member first, so the witness has it before we do.
 * .stranger: it is a `cat`, not a fork, since whoever signals every mutscope must miss it.
 * .brief:    it reads a pipe of ours, and so ends with us.
 * .once:     each sighting holds back one signal only: a lost one is worse than a doubled one.
 * .optional: without it, every signal is taken to be for the recorder alone.
 */
#ifndef MS_RECORD_WITNESS_H
#define MS_RECORD_WITNESS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed one has seen nothing. */
struct ms_witness {
	pid_t pid;
	int pipe;
	uint64_t shared; /* signals that it got, and that we have yet to take */
};

void ms_witness_start(struct ms_witness *witness);
/* Whether the signal that was just taken went to the whole group. Call it often, with 0 if none was
 * taken, so that a signal to the witness alone is not mistaken for a later one. */
bool ms_witness_saw(struct ms_witness *witness, int number);
void ms_witness_stop(struct ms_witness *witness);

#endif
