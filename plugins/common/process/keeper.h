/* A keeper stands between pavcore and a command, and sees to it that nothing outlives the command:
 * not even a process that has left its group and its parent, or after pavcore has been killed. */
#pragma once

/* For a child between fork and exec. It returns in a further child, which is to run the command.
 * The caller becomes the keeper, and exits as the command did. SIGTERM makes it end the command. */
void keeper_fork(void);
