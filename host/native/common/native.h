// What the platforms that run as a process share.
#pragma once

// Runs the commands on standard input. `machine` must be filled in.
void native_main(void);

// The operating system's number, below 1,024, for one of our NUMA nodes. Left
// NULL where it does not matter where memory lies.
extern int (*native_os_node)(unsigned node);
