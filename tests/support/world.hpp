// Real switches and real worker cores, joined by links that lose, repeat and reorder packets.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <tuple>

#include "tests/support/bench_switch.hpp"
#include "tests/support/virtual_host.hpp"

namespace triode::test {

struct WorldJob {
  JobSettings job;
  MitigationSettings mitigation;
};

// A switch that is a partial of every job. Its address is 10.0.0.`number`, from 201.
struct WorldPartial {
  std::uint8_t number;
  std::uint8_t parent = the_switch;
  std::optional<std::size_t> slots;
  Duration hold = 500us;
};

struct WorldPlan {
  std::uint64_t seed = 1;
  std::vector<WorldJob> jobs;
  std::vector<WorldPartial> partials;
  double loss = 0;
  double duplication = 0;
  double reordering = 0;  // the share of packets that are held back, some for many time-outs
  Timing timing = Timing::fast;
  bool is_shuffled = false;
  std::size_t threads = 1600;
  std::optional<std::size_t> xtxn_budget;
  Tracer* tracer = nullptr;
  bool roots_move = false;  // so a contribution that reaches any switch may be in a result
};

SwitchAddress address_of(std::uint8_t number);

class World : Pinned {
 public:
  static constexpr Duration link_delay = 5us;

  explicit World(WorldPlan plan);

  // Each host has a port of its own.
  VirtualHost& add_host(const HostPlan& plan);
  // Adds a host for each rank of the plan's job. `adjust` may change each one's plan.
  void add_hosts(HostPlan plan, const std::function<void(HostPlan&)>& adjust = {});
  void after(Duration delay, std::function<void()> action);
  void stop_switch();
  void start_switch();
  void stop_partial(std::size_t index);
  void start_partial(std::size_t index);
  // These three act on the running switch alone; its next start goes by the plan again.
  void add_job(const WorldJob& job);
  void change_job(std::size_t job, const MitigationSettings& settings) {
    mitigations_.at(job)->change(settings);
  }
  void remove_job(JobId id) { program_->remove_job(id); }

  [[nodiscard]] Aggregate& program_at(std::uint8_t number);

  // Runs until every host has ended and nothing is on its way, or for at most `limit`.
  void run(Duration limit = 600s);

  // What broke agreement or exactness, in the hosts' results or on the wire.
  [[nodiscard]] std::vector<std::string> violations() const;

  [[nodiscard]] VirtualHost& host(std::size_t index) { return hosts_.at(index); }
  [[nodiscard]] std::deque<VirtualHost>& hosts() { return hosts_; }
  [[nodiscard]] const Switch& core() const { return *core_; }
  [[nodiscard]] const RootAggregator& root(std::size_t job = 0) const { return *roots_.at(job); }
  [[nodiscard]] const StragglerClassifier& health(std::size_t job = 0) const {
    return mitigations_.at(job)->health();
  }

  [[nodiscard]] const Mitigation& mitigation(std::size_t job = 0) const {
    return *mitigations_.at(job);
  }

  // Over all partials and all their lives.
  [[nodiscard]] PartialCounters partial_counters() const;
  // In their present lives.
  [[nodiscard]] std::uint64_t results_at_partials() const;
  [[nodiscard]] std::uint64_t dropped_at_partials(std::string_view reason) const;

  VirtualClock clock;
  FramePool frames;
  // The longest from a block's last new contribution to its result, as the switch's ports saw it.
  Duration max_closing{};

 private:
  using BlockKey = std::tuple<JobId, Epoch, std::uint64_t>;

  struct BlockOnWire {
    RankSet arrived;
    Time last_new_arrival;
    Octets result;
  };

  struct PartialSwitch {
    std::unique_ptr<Switch> core;
    Aggregate* program = nullptr;
    std::vector<const Aggregate::Relay*> roles;
  };

  [[nodiscard]] SwitchSettings switch_settings() const;
  void carry(const std::function<void()>& deliver);
  void to_switch(Port port, std::uint8_t from, std::uint8_t to, const Octets& payload);
  void from_switch(const Octets& frame, std::optional<std::size_t> host);
  void note_arrivals(Bytes payload);
  void note_result(const Datagram& result);
  void run_due_events();
  bool chance(double probability) { return std::bernoulli_distribution{probability}(random_); }

  WorldPlan plan_;
  std::mt19937_64 random_;
  std::multimap<Time, std::function<void()>> events_;
  Alarm next_event_{clock, [this] { run_due_events(); }};
  std::deque<VirtualHost> hosts_;
  std::deque<CallbackPort> ports_;
  CallbackPort trunk_{[this](const Octets& frame) { from_switch(frame, std::nullopt); }};
  std::vector<PartialSwitch> partials_;
  PartialCounters of_stopped_partials_;
  std::unique_ptr<Switch> core_;
  Aggregate* program_ = nullptr;
  std::vector<const RootAggregator*> roots_;
  std::vector<Mitigation*> mitigations_;
  std::map<BlockKey, BlockOnWire> blocks_;
  std::vector<std::string> wire_violations_;
};

}  // namespace triode::test
