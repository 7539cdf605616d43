// Runs one App on a clock and a network that are handed in, and holds it to its budgets.
#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "triode/emu_core/time/clock.hpp"
#include "triode/host/app.hpp"

namespace triode {

class AppRunner;

// One app's UDP port: on a simulated host, or on a real socket.
class AppSocket : public Interface {
 public:
  // Hands what comes to the runner. Port 0 is any that is free. Throws if the port is taken.
  virtual void open(std::uint16_t port, AppRunner& runner) = 0;
  [[nodiscard]] virtual ByteSize receive_buffer() const = 0;
  virtual MutableBytes send(const OutgoingDatagram& datagram) = 0;
  virtual void flush() {}
};

// What keeps a faulty app from running for ever.
struct AppBudget {
  static constexpr std::uint64_t default_events = 100'000'000;
  static constexpr std::uint64_t events_at_one_time = 1'000'000;
  static constexpr std::size_t timers = 1'000'000;
  static constexpr Duration default_idle = std::chrono::seconds{10};

  std::uint64_t events = default_events;  // datagrams sent and timers set
  // How long it may wait, with no timer set, before it counts as one that can never finish.
  std::optional<Duration> idle;
};

struct AppSetup {
  HostInfo info;
  std::function<Ipv4Address(std::string_view node)> address_of = Ipv4Address::parse;
  KeyedRng random{0};
  std::optional<AppBudget> budget;
  Duration start{};                  // after the run's own
  std::optional<Duration> duration;  // of the run
};

using AppMaker = std::function<std::unique_ptr<App>(Host& host)>;

class AppRunner final : private Host {
 public:
  // `on_change` is called after each call of the app.
  AppRunner(Clock& clock, AppSocket& socket, AppSetup setup, std::function<void()> on_change = {});

  // What the maker throws passes through.
  void load(const AppMaker& make);
  // The run starts now.
  void begin();
  // The socket flushes after a batch of these.
  void receive(const ReceivedDatagram& datagram);
  // Ends the app, and lets it record its last measures. Call it once.
  void stop();

  [[nodiscard]] bool is_ready() const { return is_ready_; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  // When it called finish(), from the start of the run.
  [[nodiscard]] std::optional<Duration> finished() const { return finished_; }
  [[nodiscard]] const std::optional<std::string>& fault() const { return fault_; }
  // NOLINTNEXTLINE(misc-override-with-different-visibility): its owner reads them too
  [[nodiscard]] Measures& measures() override { return measures_; }
  [[nodiscard]] std::optional<double> progress() const;

  // A number for the call of the app that is running now, if one is. Another OS thread may ask.
  [[nodiscard]] std::optional<std::uint64_t> current_call() const {
    const std::uint64_t steps = activity();
    return steps % 2 == 1 ? std::optional{steps} : std::nullopt;
  }

 private:
  using Timers = std::map<TimerId, std::unique_ptr<Alarm>>;

  [[nodiscard]] const HostInfo& info() const override { return setup_.info; }
  [[nodiscard]] Ipv4Address address_of(std::string_view node) const override {
    return setup_.address_of(node);
  }
  void listen(std::uint16_t port) override;
  ByteSize receive_buffer() override;
  MutableBytes send(const OutgoingDatagram& datagram) override;
  [[nodiscard]] Time now() const override { return clock_.now(); }
  void set_timer(TimerId timer, Time due) override;
  void cancel_timer(TimerId timer) override;
  [[nodiscard]] KeyedRng& random() override { return setup_.random; }
  void finish() override;

  template <class Call>
  void call(const Call& action);
  // It goes up by one as each call begins, and as it ends.
  [[nodiscard]] std::uint64_t activity() const { return activity_.load(std::memory_order_relaxed); }
  void step_activity() { activity_.store(activity() + 1, std::memory_order_relaxed); }
  void start();
  void ring(Timers::iterator timer);
  void spend(const AppBudget& budget);
  void check_idleness();
  void end();
  void end_at_duration();
  void fail(const std::string& cause);

  Clock& clock_;
  AppSocket& socket_;
  AppSetup setup_;
  std::function<void()> on_change_;
  Measures measures_;
  Timers timers_;
  Timers::iterator ringing_ = timers_.end();
  bool is_open_ = false;
  bool is_ready_ = false;
  bool has_ended_ = false;
  std::optional<Time> origin_;
  std::optional<Duration> finished_;
  std::optional<std::string> fault_;
  std::atomic<std::uint64_t> activity_{0};
  std::uint64_t activity_at_last_check_ = 0;
  std::uint64_t events_ = 0;
  std::uint64_t events_before_moment_ = 0;
  Time moment_;
  Alarm start_{clock_, [this] { start(); }};
  Alarm idle_check_{clock_, [this] { check_idleness(); }};
  Alarm deadline_{clock_, [this] { end_at_duration(); }};
  std::unique_ptr<App> app_;  // last, as its destructor may use the rest
};

}  // namespace triode
