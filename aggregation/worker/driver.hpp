#pragma once

#include <deque>
#include <future>
#include <thread>

#include "triode/aggregation/worker/core.hpp"
#include "triode/aggregation/worker/udp_link.hpp"
#include "triode/aggregation/worker/worker.hpp"

namespace triode {

// Runs a WorkerCore on a thread of its own, which alone touches it. No function here waits, so
// that the C API's callers can wait in slices, and see their signals in between.
class WorkerDriver : Pinned {
 public:
  // Throws std::invalid_argument, or a WorkerError.
  explicit WorkerDriver(const WorkerOptions& options);
  // Calls that are still in flight fail as `closed`.
  ~WorkerDriver();

  std::future<JobInfo> join();
  std::future<Reduction> submit(Tensor tensor, Part part);
  std::future<bool> should_sit_out(std::size_t calls);
  std::future<std::uint32_t> skip_ahead();

 private:
  // Callers' promises of one kind, which are kept in order.
  template <class T>
  class Promises {
   public:
    void push(std::promise<T> promise) { waiting_.push_back(std::move(promise)); }
    [[nodiscard]] bool empty() const { return waiting_.empty(); }

    void keep_oldest(T value) {
      waiting_.front().set_value(std::move(value));
      waiting_.pop_front();
    }

    void break_all(const std::exception_ptr& error) {
      for (std::promise<T>& promise : waiting_) promise.set_exception(error);
      waiting_.clear();
    }

   private:
    std::deque<std::promise<T>> waiting_;
  };

  explicit WorkerDriver(const WorkerSetup& setup);

  // Runs `request` on the driver's thread. Unless it is a misuse, pump() answers it in due course.
  template <class T>
  std::future<T> ask(Promises<T>& promises, std::function<void()> request);
  void run();
  void pump();
  void break_promises(const std::exception_ptr& error);

  EventLoop loop_;
  UdpLink link_;
  WorkerCore core_;
  Alarm alarm_;
  Promises<JobInfo> joins_;
  Promises<Reduction> reductions_;
  Promises<bool> decisions_;
  Promises<std::uint32_t> skips_;
  std::uint32_t skipped_to_ = 0;
  std::thread thread_;
};

}  // namespace triode
