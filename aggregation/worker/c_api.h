// Public header. The worker's API for C, and for languages that call C. docs/training/worker.md
// shows its use, and worker.hpp gives the rules that every rank must keep.
//
// A function that can wait takes `timeout_ms`, where a negative one is no limit. If that runs out
// it returns TRIODE_PENDING, and you call it again. One thread at a time may use each worker, and
// each call.
#pragma once

// NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum triode_status {
  TRIODE_OK = 0,
  TRIODE_PENDING = 1,
  TRIODE_MISUSE = 2,  // a bad argument, or a call out of turn; the worker is unharmed
  TRIODE_NO_SWITCH = 3,
  TRIODE_SWITCH_RESTARTED = 4,
  TRIODE_RUN_REPLACED = 5,
  TRIODE_REFUSED = 6,
  TRIODE_MISSING_RANKS = 7,
  TRIODE_RANK_CLASH = 8,
  TRIODE_LENGTH_MISMATCH = 9,
  TRIODE_TOO_MUCH_LAG = 10,
  TRIODE_TOO_SLOW = 11,
  TRIODE_HOST_FAILURE = 12,
  TRIODE_CLOSED = 13
} triode_status;

typedef enum triode_type { TRIODE_FLOAT32 = 0, TRIODE_INT32 = 1 } triode_type;

enum {
  TRIODE_AVERAGE = 1,  // divide each block of floats by the number of its contributors
  TRIODE_RECEIVE = 2   // take the result, and add nothing to it
};

// Start from triode_default_options(): later releases may add fields.
typedef struct triode_options {
  const char* root;  // the switch's IPv4 address
  uint32_t job;
  uint32_t rank;
  uint16_t udp_port;
  uint32_t workers;        // if not zero, a job of any other size refuses this worker at once
  double deadline_s;       // for joining, and for each call
  uint64_t early_results;  // bytes to keep of results that come before their calls
} triode_options;

typedef struct triode_job {
  size_t workers;
  size_t block;   // values in a packet
  size_t window;  // packets in flight
  triode_type values;
  double timeout_s;  // how long a block waits for a straggler; zero means for ever
} triode_job;

typedef struct triode_block {
  uint64_t contributors[4];  // rank r is bit r % 64 of word r / 64
  bool aged;                 // a timer thread closed it
  bool overflow;             // in an int32 job: its sums are wrong
} triode_block;

typedef struct triode_reduction {
  uint32_t generation;  // counts the job's calls, from 0
  bool complete;        // every block holds every worker's values
  size_t block_size;    // value i lies in block i / block_size
  size_t block_count;
  const triode_block* blocks;  // they last until the call is freed
} triode_reduction;

// Under the policy `share`: what to do before the next draw.
typedef enum triode_task {
  TRIODE_COMPUTE = 0,     // add the gradient of micro-batch `index` of rank `owner` to the values
  TRIODE_APPLY = 1,       // the step is over; the values are the sum over all its micro-batches
  TRIODE_SAVE_STATE = 2,  // another rank needs ours: call triode_worker_give_state()
  TRIODE_LOAD_STATE = 3   // replace the model with `state`, which is from before `step`
} triode_task;

typedef struct triode_turn {
  triode_task task;
  uint64_t step;
  uint32_t owner;
  uint32_t index;
  bool starts_afresh;  // the values have just been cleared
  const void* state;   // it lasts until the next draw
  size_t state_size;
} triode_turn;

typedef struct triode_worker triode_worker;
typedef struct triode_call triode_call;

// The cause and the cure of this thread's last failure. It lasts until the next.
const char* triode_last_error(void);
// Such as "no_switch".
const char* triode_status_name(triode_status status);

triode_options triode_default_options(void);
// Begins to join the job.
triode_status triode_worker_open(const triode_options* options, triode_worker** worker);
// Waits until every rank has joined. `job` may be null.
triode_status triode_worker_join(triode_worker* worker, int timeout_ms, triode_job* job);
// Calls in flight then end as TRIODE_CLOSED. They must still be freed. Null is allowed.
void triode_worker_close(triode_worker* worker);

// Starts to all-reduce the values in place. Leave them alone until triode_call_wait() has given
// its answer. Any number of calls may be in flight.
triode_status triode_worker_start(triode_worker* worker, void* values, size_t count,
                                  triode_type type, unsigned flags, triode_call** call);
// `reduction` may be null.
triode_status triode_call_wait(triode_call* call, int timeout_ms, triode_reduction* reduction);
// Waits, if the call is still in flight. Null is allowed.
void triode_call_free(triode_call* call);

// Ask between steps. If so, start each of the next step's calls with TRIODE_RECEIVE.
triode_status triode_worker_should_sit_out(triode_worker* worker, size_t calls_in_step,
                                           int timeout_ms, bool* sits_out);
// After TRIODE_TOO_MUCH_LAG: gives up the missed calls, and names the generation of the next.
triode_status triode_worker_skip_ahead(triode_worker* worker, uint32_t* generation);

// Of each rank in a step. Zero unless the worker has joined a job with the policy `share`.
size_t triode_worker_micro_batches(triode_worker* worker);
// Such a job takes only draws. Pass the same values throughout a step, and leave them alone while
// the answer is TRIODE_PENDING. With `starts_from_rank_0` in all ranks' first draws, they begin by
// loading rank 0's state.
triode_status triode_worker_draw(triode_worker* worker, void* values, size_t count,
                                 triode_type type, bool starts_from_rank_0, int timeout_ms,
                                 triode_turn* turn);
// It copies the bytes.
triode_status triode_worker_give_state(triode_worker* worker, const void* state, size_t size);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming)
