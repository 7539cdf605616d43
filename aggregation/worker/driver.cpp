#include "triode/aggregation/worker/driver.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <random>
#include <stdexcept>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

constexpr Duration longest_deadline = std::chrono::hours{24 * 365};

std::uint64_t draw_nonce() {
  static const std::uint32_t of_program = std::random_device{}();
  const std::uint64_t of_process = of_program + static_cast<std::uint32_t>(::getpid());
  return (of_process << 32U) | std::random_device{}() | 1U;
}

// All but what only the network can tell.
WorkerSetup setup_from(const WorkerOptions& options) {
  if (options.job > max_job_id) {
    throw std::invalid_argument{fmt::format("a job's id is from 0 to {}", max_job_id)};
  }
  if (options.rank >= max_workers) {
    throw std::invalid_argument{fmt::format("a rank is from 0 to {}", max_workers - 1)};
  }
  if (options.deadline <= Duration{} || options.deadline > longest_deadline) {
    throw std::invalid_argument{"the deadline must be more than zero, and at most a year"};
  }
  WorkerSetup setup{.udp_port = options.udp_port,
                    .job = JobId{options.job},
                    .rank = Rank{options.rank},
                    .workers = options.workers,
                    .nonce = draw_nonce(),
                    .early_results = options.early_results,
                    .deadline = options.deadline};
  try {
    setup.root = Ipv4Address::parse(options.root);
  } catch (const InputError& error) {
    throw std::invalid_argument{error.what()};
  }
  return setup;
}

WorkerError host_failure(const std::exception& error) {
  return {WorkerError::Cause::host_failure, error.what()};
}

WorkerSetup on_link(WorkerSetup setup, const UdpLink& link) {
  setup.mtu = link.mtu();
  setup.probes_path = true;
  setup.receive_buffer = link.receive_buffer();
  return setup;
}

}  // namespace

WorkerDriver::WorkerDriver(const WorkerOptions& options) try : WorkerDriver{setup_from(options)} {
} catch (const RunError& error) {
  throw host_failure(error);
}

WorkerDriver::WorkerDriver(const WorkerSetup& setup)
    : link_{loop_,
            setup.root,
            setup.udp_port,
            {.on_datagram = [this](Bytes datagram, Time now) { core_.receive(datagram, now); },
             .on_batch_end = [this] { pump(); }}},
      core_{on_link(setup, link_), loop_.now()},
      alarm_{loop_, [this] { pump(); }},
      thread_{[this] { run(); }} {}

WorkerDriver::~WorkerDriver() {
  loop_.post([this] { loop_.stop(); });  // after the calls that are still on their way there
  thread_.join();
  break_promises(std::make_exception_ptr(WorkerError{
      WorkerError::Cause::closed, "the worker was destroyed before the call finished"}));
}

template <class T>
std::future<T> WorkerDriver::ask(Promises<T>& promises, std::function<void()> request) {
  const auto promise = std::make_shared<std::promise<T>>();
  std::future<T> future = promise->get_future();
  loop_.post([this, &promises, promise, request = std::move(request)] {
    try {
      request();
      promises.push(std::move(*promise));
    } catch (const std::logic_error&) {
      promise->set_exception(std::current_exception());
    } catch (...) {
      promises.push(std::move(*promise));
      throw;
    }
    pump();
  });
  return future;
}

std::future<JobInfo> WorkerDriver::join() {
  return ask(joins_, [] {});
}

std::future<Reduction> WorkerDriver::submit(Tensor tensor, Part part) {
  return ask(reductions_, [this, tensor, part] { core_.submit(tensor, part, loop_.now()); });
}

std::future<bool> WorkerDriver::should_sit_out(std::size_t calls) {
  return ask(decisions_, [this, calls] { core_.ask_whether_to_sit_out(calls, loop_.now()); });
}

std::future<std::uint32_t> WorkerDriver::skip_ahead() {
  return ask(skips_, [this] { skipped_to_ = core_.skip_ahead(); });
}

// A fault of the host, such as a lack of memory, goes to the callers like any other failure.
void WorkerDriver::run() {
  for (;;) {
    try {
      loop_.run();
      return;
    } catch (const std::exception& error) {
      core_.fail(host_failure(error));
      break_promises(std::make_exception_ptr(host_failure(error)));
    }
  }
}

void WorkerDriver::pump() {
  if (core_.must_not_merge() && link_.stop_merging()) {
    log_warning(
        "this worker's merged datagrams go unanswered, while single ones are answered; it stops "
        "merging them, which is slower. The log of the first switch on its path may say why");
  }
  core_.poll(loop_.now(), link_);
  link_.flush();
  if (const auto next = core_.next_poll()) alarm_.set(*next);

  if (const Terms* terms = core_.terms(); terms != nullptr && !joins_.empty()) {
    if (terms->group) link_.join_group(*terms->group);
    joins_.keep_oldest({.workers = terms->workers,
                        .block = terms->block,
                        .window = terms->window,
                        .values = terms->values,
                        .timeout = terms->timeout});
  }
  while (auto reduction = core_.take_finished()) reductions_.keep_oldest(std::move(*reduction));
  if (const auto sits_out = core_.take_whether_to_sit_out()) {
    while (!decisions_.empty()) decisions_.keep_oldest(*sits_out);
  }
  if (!skips_.empty()) skips_.keep_oldest(skipped_to_);
  if (const auto& failure = core_.failure()) break_promises(std::make_exception_ptr(*failure));
}

void WorkerDriver::break_promises(const std::exception_ptr& error) {
  joins_.break_all(error);
  reductions_.break_all(error);
  decisions_.break_all(error);
  skips_.break_all(error);
}

}  // namespace triode
