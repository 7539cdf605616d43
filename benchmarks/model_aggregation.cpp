// model_aggregation [KEY=VALUE...] prints the tables of docs/results/chip-timing.md: aggregation
// under `chip` timing. Arguments override the config, as in chip.rmw_engines=24.
//
// Four clients of a plain job each keep a window of blocks in flight, over links that have a delay
// and no limit of rate, so that the chip is the only bottleneck.
#include <fmt/format.h>

#include <deque>
#include <span>

#include "triode/node/programs/catalogue.hpp"
#include "triode/node/switch/switch_node.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t workers = 4;
constexpr Duration round_trip = 10us;  // outside the switch

struct Load {
  std::size_t values;
  std::size_t window;
  std::size_t blocks;
};

struct Figures {
  double latency_us;  // from a block's contributions, which come together, to its result
  double gigabits;    // of one worker's values
  ChipUsage usage;
  bool sums_are_on_chip;
};

class Experiment final : public PortDevice {
 public:
  Experiment(const SwitchConfig& config, Load load)
      : load_{load}, node_{clock_, frames_, config, {}}, sent_at_(load.blocks) {
    // Results go to a group, so one port stands for all the workers' own.
    node_.add_port(Port{1}, "").plug(*this);
    node_.start();
  }

  Figures run() {
    while (next_block_ < load_.window) send_next_block();
    while (results_ < load_.blocks) {
      if (node_.core().ledger().dropped.total() > 0 || !clock_.next_alarm()) {
        throw RunError{"the switch dropped a packet; raise chip.waiting_packets"};
      }
      clock_.run_until(clock_.next_alarm().value_or(Time{}));
    }
    const Switch& core = node_.core();
    const auto blocks = static_cast<double>(load_.blocks);
    const auto nanoseconds = static_cast<double>((clock_.now() + round_trip - Time{}).count());
    return {.latency_us = static_cast<double>(total_latency_.count()) / blocks / 1000,
            .gigabits = blocks * static_cast<double>(load_.values) * 32 / nanoseconds,
            .usage = core.timing()->usage(),
            .sums_are_on_chip =
                core.registry().tables().at("job1.sums")->site().memory == Store::Memory::on_chip};
  }

  Refused send(Frame result) override {
    const Message message = decode_plain(result.headers().last(header_size));
    total_latency_ += clock_.now() - sent_at_.at(message.block.index);
    ++results_;
    answers_due_.push_back(clock_.now() + round_trip);
    alarm_.set(answers_due_.front());
    return std::nullopt;
  }

 private:
  void answer() {
    answers_due_.pop_front();
    if (!answers_due_.empty()) alarm_.set(answers_due_.front());
    if (next_block_ < load_.blocks) send_next_block();
  }

  void send_next_block() {
    const SwitchAddress root = node_.core().chip().address().value_or(SwitchAddress{});
    const Route route{.from = {.mac = MacAddress::derived_from({}), .udp_port = default_udp_port},
                      .to = {.mac = root.mac, .ip = root.ip, .udp_port = default_udp_port}};
    Message message{.job = JobId{1},
                    .block = {.index = static_cast<std::uint32_t>(next_block_)},
                    .value_count = load_.values};
    sent_at_[next_block_++] = clock_.now();
    for (std::size_t rank = 0; rank < workers; ++rank) {
      message.source = Rank{rank};
      node_.core().ingress().receive(Port{rank + 1},
                                     make_datagram(frames_, route, encode_header(message),
                                                   Payload::length_only(message.values_size())));
    }
    node_.core().ingress().end_batch();
  }

  Load load_;
  VirtualClock clock_;
  FramePool frames_;
  SwitchNode node_;
  Alarm alarm_{clock_, [this] { answer(); }};
  std::deque<Time> answers_due_;
  std::vector<Time> sent_at_;  // by block
  std::size_t next_block_ = 0;
  std::size_t results_ = 0;
  Duration total_latency_{};
};

Figures measure(Load load, std::span<char*> overrides) {
  ConfigSource source{.overrides = {"switch.address=10.0.0.254", "job.format=plain",
                                    "job.group=239.0.0.1", "job.policy=wait",
                                    fmt::format("job.workers={}", workers),
                                    fmt::format("job.block={}", load.values),
                                    fmt::format("job.window={}", load.window)}};
  source.overrides.insert(source.overrides.end(), overrides.begin(), overrides.end());
  SwitchConfig config = load_switch_config(source);
  config.core.timing = Timing::chip;
  return Experiment{config, load}.run();
}

void print_tables(std::span<char*> overrides) {
  fmt::print("| values in a packet | latency, us | a value, ns |\n|---|---|---|\n");
  for (std::size_t values = 64; values <= 1024; values *= 2) {
    const double latency =
        measure({.values = values, .window = 1, .blocks = 100}, overrides).latency_us;
    fmt::print("| {} | {:.2f} | {:.1f} |\n", values, latency,
               1000 * latency / static_cast<double>(values));
  }
  fmt::print(
      "\n| window | Gbit/s a worker | latency, us | threads in use | RMW engines in use | sums |\n"
      "|---|---|---|---|---|---|\n");
  for (std::size_t window = 1; window <= 4096; window *= 4) {
    const Figures figures =
        measure({.values = 1024, .window = window, .blocks = 16'384}, overrides);
    fmt::print("| {} | {:.1f} | {:.1f} | {:.0f} | {:.0f}% | {} chip |\n", window, figures.gigabits,
               figures.latency_us, figures.usage.mean_threads,
               100 * figures.usage.rmw_engines.mean_share, figures.sums_are_on_chip ? "on" : "off");
  }
}

}  // namespace
}  // namespace triode

int main(int count, char** arguments) {
  try {
    triode::print_tables(std::span{arguments, static_cast<std::size_t>(count)}.subspan(1));
    return 0;
  } catch (const std::exception& error) {
    triode::log_note(std::string{"error: "} + error.what());
    return 1;
  }
}
