#include "triode/aggregation/worker/c_api.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "triode/aggregation/worker/driver.hpp"

// NOLINTBEGIN(readability-identifier-naming): the C API names them
struct triode_worker {
  explicit triode_worker(const triode::WorkerOptions& options) : driver{options} {}

  triode::WorkerDriver driver;
  std::shared_future<triode::JobInfo> job = driver.join();
  // The pending answer of should_sit_out, kept until it is taken or a new call makes it stale.
  std::future<bool> decision;
  std::future<triode::Turn> next_turn;
  triode::Turn turn;
  std::optional<std::vector<std::uint8_t>> given_state;
};

struct triode_call {
  std::shared_future<triode::Reduction> result;
  std::optional<std::span<float>> to_average;
};
// NOLINTEND(readability-identifier-naming)

namespace triode::c_api {
namespace {

using Cause = WorkerError::Cause;
using Seconds = std::chrono::duration<double>;

struct Failure {
  Cause cause;
  triode_status status;
  const char* name;
};

constexpr auto failures = std::to_array<Failure>({
    {Cause::no_switch, TRIODE_NO_SWITCH, "no_switch"},
    {Cause::switch_restarted, TRIODE_SWITCH_RESTARTED, "switch_restarted"},
    {Cause::run_replaced, TRIODE_RUN_REPLACED, "run_replaced"},
    {Cause::refused, TRIODE_REFUSED, "refused"},
    {Cause::missing_ranks, TRIODE_MISSING_RANKS, "missing_ranks"},
    {Cause::rank_clash, TRIODE_RANK_CLASH, "rank_clash"},
    {Cause::length_mismatch, TRIODE_LENGTH_MISMATCH, "length_mismatch"},
    {Cause::too_much_lag, TRIODE_TOO_MUCH_LAG, "too_much_lag"},
    {Cause::too_slow, TRIODE_TOO_SLOW, "too_slow"},
    {Cause::host_failure, TRIODE_HOST_FAILURE, "host_failure"},
    {Cause::closed, TRIODE_CLOSED, "closed"},
});
static_assert(failures.size() == static_cast<std::size_t>(Cause::closed) + 1);

// A fixed array, so that reporting a lack of memory needs no allocation.
thread_local std::array<char, 1024> last_error{};

triode_status failed(triode_status status, const std::exception& error) noexcept {
  last_error[std::string_view{error.what()}.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

// No exception may reach C.
template <class Action>
triode_status guarded(const Action& action) noexcept {
  try {
    return action();
  } catch (const WorkerError& error) {
    return failed(std::ranges::find(failures, error.cause(), &Failure::cause)->status, error);
  } catch (const std::logic_error& error) {
    return failed(TRIODE_MISUSE, error);
  } catch (const std::exception& error) {
    return failed(TRIODE_HOST_FAILURE, error);
  }
}

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) throw std::invalid_argument{fmt::format("`{}` is null", name)};
  return *pointer;
}

template <class Future>
bool ends_within(const Future& future, int timeout_ms) {
  return timeout_ms < 0 ||
         future.wait_for(std::chrono::milliseconds{timeout_ms}) == std::future_status::ready;
}

WorkerOptions from_c(const triode_options& options) {
  // The driver checks the deadline's range. This clamp only keeps the conversion from overflowing.
  const Seconds deadline{options.deadline_s > 0 ? std::min(options.deadline_s, 1e9) : 0};
  return {.root = &given(options.root, "root"),
          .job = options.job,
          .rank = options.rank,
          .udp_port = options.udp_port,
          .deadline = std::chrono::ceil<Duration>(deadline),
          .early_results = {options.early_results},
          .workers = options.workers};
}

const JobInfo& joined(const triode_worker& worker) {
  if (!ends_within(worker.job, 0))
    throw std::logic_error{"the worker has not joined; wait in triode_worker_join()"};
  return worker.job.get();
}

Tensor tensor_of(void* values, std::size_t count, triode_type type) {
  if (count > 0) given(static_cast<char*>(values), "values");
  if (reinterpret_cast<std::uintptr_t>(values) % alignof(float) != 0)
    throw std::invalid_argument{"the values are not aligned to 4 bytes; copy them"};
  if (type == TRIODE_FLOAT32) return Tensor{std::span{static_cast<float*>(values), count}};
  if (type == TRIODE_INT32) return Tensor{std::span{static_cast<std::int32_t*>(values), count}};
  throw std::invalid_argument{"the type is neither TRIODE_FLOAT32 nor TRIODE_INT32"};
}

// A large tensor has megabytes of outcomes, so C reads them where they are.
const triode_block* to_c(const std::vector<BlockOutcome>& outcomes) {
  static_assert(sizeof(triode_block) == sizeof(BlockOutcome) &&
                offsetof(triode_block, contributors) == offsetof(BlockOutcome, contributors) &&
                offsetof(triode_block, aged) == offsetof(BlockOutcome, aged) &&
                offsetof(triode_block, overflow) == offsetof(BlockOutcome, overflow));
  return reinterpret_cast<const triode_block*>(outcomes.data());
}

}  // namespace
}  // namespace triode::c_api

namespace api = triode::c_api;

const char* triode_last_error() { return api::last_error.data(); }

const char* triode_status_name(triode_status status) {
  if (status == TRIODE_OK) return "ok";
  if (status == TRIODE_PENDING) return "pending";
  if (status == TRIODE_MISUSE) return "misuse";
  const auto* failure = std::ranges::find(api::failures, status, &api::Failure::status);
  return failure != api::failures.end() ? failure->name : "unknown";
}

triode_options triode_default_options() {
  const triode::WorkerOptions usual;
  return {.job = usual.job,
          .rank = usual.rank,
          .udp_port = usual.udp_port,
          .deadline_s = api::Seconds{usual.deadline}.count(),
          .early_results = usual.early_results.bytes};
}

triode_status triode_worker_open(const triode_options* options, triode_worker** worker) {
  return api::guarded([&] {
    api::given(worker, "worker") = nullptr;
    *worker =
        std::make_unique<triode_worker>(api::from_c(api::given(options, "options"))).release();
    return TRIODE_OK;
  });
}

triode_status triode_worker_join(triode_worker* worker, int timeout_ms, triode_job* job) {
  return api::guarded([&] {
    if (!api::ends_within(api::given(worker, "worker").job, timeout_ms)) return TRIODE_PENDING;
    const triode::JobInfo& info = worker->job.get();
    if (job == nullptr) return TRIODE_OK;
    *job = {.workers = info.workers,
            .block = info.block,
            .window = info.window,
            .values = info.values == triode::ValueType::int32 ? TRIODE_INT32 : TRIODE_FLOAT32,
            .timeout_s = api::Seconds{info.timeout}.count()};
    return TRIODE_OK;
  });
}

void triode_worker_close(triode_worker* worker) { delete worker; }

triode_status triode_worker_start(triode_worker* worker, void* values, size_t count,
                                  triode_type type, unsigned flags, triode_call** call) {
  return api::guarded([&] {
    api::given(call, "call") = nullptr;
    api::joined(api::given(worker, "worker"));
    const triode::Tensor tensor = api::tensor_of(values, count, type);
    if (flags > (TRIODE_AVERAGE | TRIODE_RECEIVE)) throw std::invalid_argument{"unknown flags"};
    auto started = std::make_unique<triode_call>();
    if ((flags & TRIODE_AVERAGE) != 0) {
      if (type != TRIODE_FLOAT32) throw std::invalid_argument{"only floats can be averaged"};
      started->to_average = std::span{static_cast<float*>(values), count};
    }
    worker->decision = {};
    using enum triode::CallMode;
    started->result =
        worker->driver.submit(tensor, (flags & TRIODE_RECEIVE) != 0 ? listen : contribute);
    *call = started.release();
    return TRIODE_OK;
  });
}

triode_status triode_call_wait(triode_call* call, int timeout_ms, triode_reduction* reduction) {
  return api::guarded([&] {
    if (!api::ends_within(api::given(call, "call").result, timeout_ms)) return TRIODE_PENDING;
    const triode::Reduction& result = call->result.get();
    if (const auto sums = std::exchange(call->to_average, std::nullopt)) result.average(*sums);
    if (reduction == nullptr) return TRIODE_OK;
    *reduction = {.generation = result.generation,
                  .complete = result.complete(),
                  .block_size = result.block_size,
                  .block_count = result.blocks.size(),
                  .blocks = api::to_c(result.blocks)};
    return TRIODE_OK;
  });
}

void triode_call_free(triode_call* call) {
  if (call != nullptr) call->result.wait();
  delete call;
}

triode_status triode_worker_should_sit_out(triode_worker* worker, size_t calls_in_step,
                                           int timeout_ms, bool* sits_out) {
  return api::guarded([&] {
    api::joined(api::given(worker, "worker"));
    bool& answer = api::given(sits_out, "sits_out");
    if (!worker->decision.valid()) worker->decision = worker->driver.should_sit_out(calls_in_step);
    if (!api::ends_within(worker->decision, timeout_ms)) return TRIODE_PENDING;
    answer = worker->decision.get();
    return TRIODE_OK;
  });
}

triode_status triode_worker_skip_ahead(triode_worker* worker, uint32_t* generation) {
  return api::guarded([&] {
    std::uint32_t& next = api::given(generation, "generation");
    next = api::given(worker, "worker").driver.skip_ahead().get();
    return TRIODE_OK;
  });
}

size_t triode_worker_micro_batches(triode_worker* worker) {
  std::size_t count = 0;
  api::guarded([&] {
    count = api::joined(api::given(worker, "worker")).micro_batches;
    return TRIODE_OK;
  });
  return count;
}

triode_status triode_worker_draw(triode_worker* worker, void* values, size_t count,
                                 triode_type type, bool starts_from_rank_0, int timeout_ms,
                                 triode_turn* turn) {
  return api::guarded([&] {
    api::joined(api::given(worker, "worker"));
    triode_turn& answer = api::given(turn, "turn");
    if (!worker->next_turn.valid()) {
      const triode::Tensor gradient = api::tensor_of(values, count, type);
      worker->next_turn = worker->driver.draw(gradient, starts_from_rank_0,
                                              std::exchange(worker->given_state, std::nullopt));
    }
    if (!api::ends_within(worker->next_turn, timeout_ms)) return TRIODE_PENDING;
    const triode::Turn& next = worker->turn = worker->next_turn.get();
    answer = {.task = static_cast<triode_task>(next.kind),
              .step = next.ticket.step,
              .owner = next.ticket.owner.value(),
              .index = static_cast<std::uint32_t>(next.ticket.index),
              .starts_afresh = next.ticket.starts_afresh,
              .state = next.state.data(),
              .state_size = next.state.size()};
    return TRIODE_OK;
  });
}

triode_status triode_worker_give_state(triode_worker* worker, const void* state, size_t size) {
  return api::guarded([&] {
    if (api::given(worker, "worker").turn.kind != triode::Turn::Kind::save_state)
      throw std::logic_error{"nobody has asked for the training state"};
    const triode::Bytes bytes{static_cast<const std::uint8_t*>(state), size};
    if (size > 0) api::given(bytes.data(), "state");
    worker->given_state.emplace(bytes.begin(), bytes.end());
    return TRIODE_OK;
  });
}
