// One rank of a job with the policy `share`, in C: `share-c ROOT RANK`. The "model" counts the
// micro-batches that it was trained on, and is all of the training state.
#include <stdio.h>
#include <stdlib.h>
#include <triode/aggregation/worker/c_api.h>

enum { steps = 10 };

static triode_status train(triode_worker* worker, float* model) {
  float gradient = 0;
  triode_turn turn = {0};
  while (turn.task != TRIODE_APPLY || turn.step + 1 < steps) {
    triode_status status =
        triode_worker_draw(worker, &gradient, 1, TRIODE_FLOAT32, true, -1, &turn);
    if (status != TRIODE_OK) return status;
    switch (turn.task) {
      case TRIODE_COMPUTE:  // micro-batch turn.index of rank turn.owner
        gradient += 1;
        break;
      case TRIODE_APPLY:
        *model += gradient;
        break;
      case TRIODE_SAVE_STATE:
        status = triode_worker_give_state(worker, model, sizeof *model);
        break;
      case TRIODE_LOAD_STATE:
        *model = *(const float*)turn.state;
        break;
    }
    if (status != TRIODE_OK) return status;
  }
  return TRIODE_OK;
}

int main(int count, char** arguments) {
  if (count != 3) {
    fputs("usage: share-c ROOT RANK\n", stderr);
    return 2;
  }
  triode_options options = triode_default_options();
  options.root = arguments[1];
  options.rank = (uint32_t)strtoul(arguments[2], NULL, 10);
  float model = (float)options.rank;  // replaced by rank 0's

  triode_worker* worker = NULL;
  triode_status status = triode_worker_open(&options, &worker);
  if (status == TRIODE_OK) status = triode_worker_join(worker, -1, NULL);
  if (status == TRIODE_OK) status = train(worker, &model);
  if (status == TRIODE_OK) {
    printf("trained on %g micro-batches\n", model);
  } else {
    fputs(triode_last_error(), stderr);
    fputc('\n', stderr);
  }
  triode_worker_close(worker);
  return status == TRIODE_OK ? 0 : 1;
}
