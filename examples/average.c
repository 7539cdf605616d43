// One rank, in C: `average-c ROOT RANK` prints the mean of all ranks' numbers.
#include <stdio.h>
#include <stdlib.h>
#include <triode/aggregation/worker/c_api.h>

int main(int count, char** arguments) {
  if (count != 3) {
    fputs("usage: average-c ROOT RANK\n", stderr);
    return 2;
  }
  triode_options options = triode_default_options();
  options.root = arguments[1];
  options.rank = (uint32_t)strtoul(arguments[2], NULL, 10);
  float values[] = {(float)options.rank};

  triode_worker* worker = NULL;
  triode_call* call = NULL;
  triode_status status = triode_worker_open(&options, &worker);
  if (status == TRIODE_OK) status = triode_worker_join(worker, -1, NULL);
  if (status == TRIODE_OK) {
    status = triode_worker_start(worker, values, 1, TRIODE_FLOAT32, TRIODE_AVERAGE, &call);
  }
  if (status == TRIODE_OK) status = triode_call_wait(call, -1, NULL);
  if (status == TRIODE_OK) {
    printf("the mean rank is %g\n", values[0]);
  } else {
    fputs(triode_last_error(), stderr);
    fputc('\n', stderr);
  }
  triode_call_free(call);
  triode_worker_close(worker);
  return status == TRIODE_OK ? 0 : 1;
}
