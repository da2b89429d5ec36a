// Linked into gpu_job with -Dgetpid=outer_pid. The driver knows a process in a container by the pid
// that it has outside, which is the one in the /proc that the test has mounted at /outer-proc.
#include <stdlib.h>
#include <unistd.h>

pid_t outer_pid(void) {
  char digits[16] = "";
  if (readlink("/outer-proc/self", digits, sizeof digits - 1) < 0) abort();
  return atoi(digits);
}
