#include "triode/tools/cli/watch.hpp"

#include <unistd.h>

#include <thread>

#include "triode/node/programs/aggregate.hpp"
#include "triode/node/switch/switch_requests.hpp"
#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

constexpr std::string_view clear_screen = "\x1b[H\x1b[2J";

struct WatchReport {
  struct PortRates {
    Port port;
    std::string source;
    PortState state = PortState::up;
    double frames_in_per_s = 0, frames_out_per_s = 0, bits_in_per_s = 0, bits_out_per_s = 0,
           lost_per_s = 0;
    TRIODE_JSON_FIELDS(port, source, state, frames_in_per_s, frames_out_per_s, bits_in_per_s,
                       bits_out_per_s, lost_per_s)
  };
  struct Drops {
    std::string reason;
    double per_s = 0;
    std::uint64_t total = 0;
    TRIODE_JSON_FIELDS(reason, per_s, total)
  };

  std::string program;
  std::vector<PortRates> ports;
  std::vector<Drops> dropped;
  Inlined<JobsReport> jobs;
  TRIODE_JSON_FIELDS(program, ports, dropped, jobs)
};

std::uint64_t frames_lost_at(const PortReport& port) {
  std::uint64_t lost = port.kernel_drops;
  for (const auto& [reason, count] : port.dropped_out) lost += count;
  return lost;
}

WatchReport rates_between(const SwitchReport& before, const SwitchReport& after,
                          std::chrono::duration<double> time) {
  // A count falls if the switch has been started again.
  const auto rate = [&](std::uint64_t first, std::uint64_t last) {
    return std::round(static_cast<double>(last - std::min(first, last)) / time.count());
  };
  WatchReport report{.program = after.program,
                     .jobs = static_cast<const JobsReport&>(after.programs.get<AggregateReport>())};
  for (const PortReport& now : after.ports) {
    if (now.state == PortState::removed) continue;
    const auto found = std::ranges::find(before.ports, now.port, &PortReport::port);
    const PortReport then = found != before.ports.end() ? *found : PortReport{};
    report.ports.push_back(
        {now.port, now.source, now.state, rate(then.frames_in, now.frames_in),
         rate(then.frames_out, now.frames_out), 8 * rate(then.bytes_in, now.bytes_in),
         8 * rate(then.bytes_out, now.bytes_out), rate(frames_lost_at(then), frames_lost_at(now))});
  }
  for (const auto& [reason, total] : after.dropped) {
    const auto earlier = before.dropped.find(reason);
    report.dropped.push_back({std::string{reason},
                              rate(earlier != before.dropped.end() ? earlier->second : 0, total),
                              total});
  }
  return report;
}

std::string watch_table(const WatchReport& report) {
  const auto whole = [](double rate) { return fmt::format("{:.0f}", rate); };
  const auto megabits = [](double rate) { return fmt::format("{:.2f}", rate / 1e6); };
  std::vector<Row> ports{
      {"port", "source", "link", "in, frames/s", "Mbit/s", "out, frames/s", "Mbit/s", "lost/s"}};
  for (const WatchReport::PortRates& each : report.ports) {
    ports.push_back(cells(each.port, each.source, each.state, whole(each.frames_in_per_s),
                          megabits(each.bits_in_per_s), whole(each.frames_out_per_s),
                          megabits(each.bits_out_per_s), whole(each.lost_per_s)));
  }
  std::vector<Row> drops{{"dropped as", "frames/s", "in all"}};
  for (const auto& [reason, per_s, total] : report.dropped)
    drops.push_back(cells(reason, whole(per_s), total));
  return fmt::format("program {}\n\n{}\n{}{}", report.program, aligned(ports),
                     drops.size() > 1 ? aligned(drops) : "nothing dropped\n",
                     report.jobs ? roots_table(*report.jobs) + relays_table(*report.jobs) : "");
}

}  // namespace

int watch_switch(const std::filesystem::path& socket, Duration interval,
                 std::optional<std::uint64_t> count, Output output) {
  using std::chrono::steady_clock;
  if (output == Output::json) count = 1;
  const bool is_terminal = ::isatty(STDOUT_FILENO) != 0;
  SwitchReport before = ask_switch(socket, ShowCounters{});
  auto asked = steady_clock::now();
  for (std::uint64_t shown = 0; shown != count; ++shown) {
    std::this_thread::sleep_until(asked + interval);
    SwitchReport after = ask_switch(socket, ShowCounters{});
    const auto earlier = std::exchange(asked, steady_clock::now());
    const int code = print(rates_between(before, after, asked - earlier), output,
                           [&](const WatchReport& report) {
                             return is_terminal ? std::string{clear_screen} + watch_table(report)
                                                : watch_table(report) + '\n';
                           });
    if (code != 0) return code;
    before = std::move(after);
  }
  return 0;
}

}  // namespace triode
