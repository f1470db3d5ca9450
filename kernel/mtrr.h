// Some firmware sets up the MTRRs of the boot processor only. Another would then
// run with its memory uncached, and nothing but its speed would show it.
#pragma once

// On the boot processor, before the others start.
void mtrr_note(void);

// Gives the calling processor the MTRRs that were noted, if any were. Interrupts must be off.
void mtrr_follow(void);
