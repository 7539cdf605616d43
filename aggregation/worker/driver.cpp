#include "triode/aggregation/worker/driver.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <stdexcept>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

constexpr Duration max_deadline = std::chrono::hours{24 * 365};

std::uint64_t draw_nonce() {
  static const std::uint32_t of_program = std::random_device{}();
  const std::uint64_t of_process = of_program + static_cast<std::uint32_t>(::getpid());
  return (of_process << 32U) | std::random_device{}() | 1U;
}

// Checks the options. The fields that depend on the link are filled in later, by on_link().
WorkerSetup setup_from(const WorkerOptions& options) {
  if (options.job > max_job_id) {
    throw std::invalid_argument{fmt::format("a job's id is from 0 to {}", max_job_id)};
  }
  if (options.rank >= max_workers) {
    throw std::invalid_argument{fmt::format("a rank is from 0 to {}", max_workers - 1)};
  }
  if (options.deadline <= Duration{} || options.deadline > max_deadline) {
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

UdpDriver::Path path_to_root(const WorkerSetup& setup) {
  if (const auto path = UdpDriver::Path::to(setup.root, setup.udp_port)) return *path;
  const std::string cause = error_text(errno);
  throw WorkerError{
      WorkerError::Cause::no_switch,
      fmt::format(
          "no route to a switch at {}: {}; give this host an address on the switch's network",
          to_string(setup.root), cause)};
}

WorkerSetup on_link(WorkerSetup setup, std::size_t mtu, const UdpDriver& link) {
  setup.mtu = mtu;
  setup.probes_path = true;
  setup.timer_slack = live_timer_slack;
  setup.receive_buffer = link.receive_buffer();
  return setup;
}

template <class T>
void fulfil_oldest(std::deque<std::promise<T>>& promises, T value) {
  promises.front().set_value(std::move(value));
  promises.pop_front();
}

}  // namespace

WorkerDriver::WorkerDriver(const WorkerOptions& options) try : WorkerDriver{setup_from(options)} {
} catch (const RunError& error) {
  throw host_failure(error);
}

WorkerDriver::WorkerDriver(const WorkerSetup& setup)
    : path_{path_to_root(setup)},
      udp_port_{setup.udp_port},
      link_{loop_,
            {path_.local_address},
            {.on_datagram =
                 [this](Bytes datagram, const auto& arrival) {
                   core_.receive(datagram, arrival.ecn, arrival.time);
                 },
             .on_batch_end = [this] { pump(); }}},
      core_{on_link(setup, path_.mtu, link_), loop_.now()},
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
      promises.push_back(std::move(*promise));
    } catch (const std::logic_error&) {
      promise->set_exception(std::current_exception());
    } catch (...) {
      promises.push_back(std::move(*promise));
      throw;
    }
    pump();
  });
  return future;
}

std::future<JobInfo> WorkerDriver::join() {
  return ask(joins_, [] {});
}

std::future<Reduction> WorkerDriver::submit(Tensor tensor, CallMode mode) {
  return ask(reductions_, [this, tensor, mode] { core_.submit(tensor, mode, loop_.now()); });
}

std::future<bool> WorkerDriver::should_sit_out(std::size_t calls) {
  return ask(decisions_, [this, calls] { core_.ask_whether_to_sit_out(calls, loop_.now()); });
}

std::future<std::uint32_t> WorkerDriver::skip_ahead() {
  return ask(skips_, [this] { skipped_to_ = core_.skip_ahead(); });
}

std::future<Turn> WorkerDriver::draw(Tensor gradient, bool starts_from_rank_0,
                                     std::optional<std::vector<std::uint8_t>> state) {
  return ask(turns_, [=, this, given = std::move(state)]() mutable {
    if (given) core_.give_state(std::move(*given));
    core_.draw(gradient, starts_from_rank_0, loop_.now());
  });
}

MutableBytes WorkerDriver::add(Ipv4Address to, const Message& message) {
  const MutableBytes place =
      link_.add({to, udp_port_}, datagram_size(Format::full, message.value_count), message.ecn());
  if (!is_unmerged_) return frame_message(message, place);
  Message marked = message;
  marked.unmerged = true;  // which asks the switches not to merge their answers either
  return frame_message(marked, place);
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
  if (core_.must_not_merge() && !std::exchange(is_unmerged_, true)) {
    link_.stop_merging();
    log_warning(
        "this worker's merged datagrams go unanswered, while single ones are answered; it stops "
        "merging them, which is slower. The log of the first switch on its path may say why");
  }
  core_.poll(loop_.now(), *this);
  link_.flush();
  if (const auto next = core_.next_poll()) alarm_.set(*next);

  if (const RunSettings* terms = core_.terms(); terms != nullptr && !joins_.empty()) {
    if (terms->group) link_.join_group({*terms->group, udp_port_});
    fulfil_oldest(joins_, {.workers = terms->workers,
                           .block = terms->block,
                           .window = terms->window,
                           .values = terms->values,
                           .timeout = terms->timeout,
                           .micro_batches = terms->micro_batches});
  }
  while (auto reduction = core_.take_finished()) fulfil_oldest(reductions_, std::move(*reduction));
  if (const auto sits_out = core_.take_whether_to_sit_out()) {
    while (!decisions_.empty()) fulfil_oldest(decisions_, *sits_out);
  }
  if (auto turn = core_.take_turn(); turn && !turns_.empty())
    fulfil_oldest(turns_, std::move(*turn));
  if (!skips_.empty()) fulfil_oldest(skips_, skipped_to_);
  if (const auto& failure = core_.failure()) break_promises(std::make_exception_ptr(*failure));
}

void WorkerDriver::break_promises(const std::exception_ptr& error) {
  const auto fail_all = [&](auto& promises) {
    for (auto& promise : std::exchange(promises, {})) promise.set_exception(error);
  };
  fail_all(joins_);
  fail_all(reductions_);
  fail_all(decisions_);
  fail_all(skips_);
  fail_all(turns_);
}

}  // namespace triode
