// Runs a worker's protocol over a UDP socket, on a background thread. The C++ and C APIs are both
// built on it.
#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <thread>

#include "triode/aggregation/worker/core.hpp"
#include "triode/aggregation/worker/worker.hpp"
#include "triode/host/udp_driver.hpp"

namespace triode {

// Only the background thread touches the WorkerCore. No function here blocks, so the C API's
// callers can wait in short slices and handle signals in between.
class WorkerDriver : private Outbox {
 public:
  // Throws std::invalid_argument, or a WorkerError.
  explicit WorkerDriver(const WorkerOptions& options);
  // Calls that are still in flight fail as `closed`.
  ~WorkerDriver() override;

  std::future<JobInfo> join();
  std::future<Reduction> submit(Tensor tensor, CallMode mode);
  std::future<bool> should_sit_out(std::size_t calls);
  std::future<std::uint32_t> skip_ahead();
  // `state` answers the last turn, if that was to save the state.
  std::future<Turn> draw(Tensor gradient, bool starts_from_rank_0,
                         std::optional<std::vector<std::uint8_t>> state);

 private:
  // The promises of one kind of request, which are fulfilled oldest first.
  template <class T>
  using Promises = std::deque<std::promise<T>>;

  explicit WorkerDriver(const WorkerSetup& setup);

  // Runs `request` on the driver's thread. A std::logic_error fails the future at once; otherwise
  // pump() answers it later.
  template <class T>
  std::future<T> ask(Promises<T>& promises, std::function<void()> request);
  MutableBytes add(Ipv4Address to, const Message& message) override;
  void run();
  void pump();
  void break_promises(const std::exception_ptr& error);

  EventLoop loop_;
  UdpDriver::Path path_;
  std::uint16_t udp_port_;
  UdpDriver link_;
  WorkerCore core_;
  Alarm alarm_;
  Promises<JobInfo> joins_;
  Promises<Reduction> reductions_;
  Promises<bool> decisions_;
  Promises<std::uint32_t> skips_;
  Promises<Turn> turns_;
  bool is_unmerged_ = false;  // the path loses merged sends
  std::uint32_t skipped_to_ = 0;
  std::thread thread_;
};

}  // namespace triode
