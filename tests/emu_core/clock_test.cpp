#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <vector>

#include "tests/support/check.hpp"
#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/keyed_rng.hpp"
#include "triode/emu_core/time/quantities.hpp"
#include "triode/platform/files/descriptor.hpp"
#include "triode/platform/system/event_loop.hpp"

namespace triode::test {
namespace {

// Both clocks must give the same order.
void check_alarms(Clock& clock, const std::function<void()>& run,
                  const std::function<void()>& stop) {
  std::string rung;
  const Time start = clock.now();
  Alarm late{clock, [&] {
               rung += 'l';
               CHECK(clock.now() >= start + 6ms);
               stop();
             }};
  Alarm first{clock, [&] { rung += '1'; }};
  Alarm second{clock, [&] { rung += '2'; }};
  Alarm cancelled{clock, [&] { rung += 'c'; }};
  late.set(start + 1ms);
  late.set(start + 6ms);
  first.set(start + 2ms);
  second.set(start + 2ms);
  cancelled.set(start + 3ms);
  cancelled.cancel();
  Alarm{clock, [&] { rung += 'd'; }}.set(start);
  run();
  CHECK(rung == "12l");
}

TEST_CASE("alarms ring in order on either clock") {
  VirtualClock clock;
  check_alarms(clock, [&] { clock.run_for(1s); }, [] {});
  EventLoop loop;
  check_alarms(loop, [&] { loop.run(); }, [&] { loop.stop(); });
}

TEST_CASE("many alarms that are set, moved and cancelled ring as a sorted list says") {
  constexpr std::size_t count = 50;
  VirtualClock clock;
  std::vector<std::size_t> rung;
  std::deque<Alarm> alarms;
  for (std::size_t i = 0; i < count; ++i)
    alarms.emplace_back(clock, [&rung, i] { rung.push_back(i); });

  KeyedRng rng{1};
  for (int round = 0; round < 200; ++round) {
    std::vector<std::pair<Duration, std::size_t>> settings;
    for (int change = 0; change < 150; ++change) {
      const std::size_t which = rng.below(count);
      std::erase_if(settings, [&](const auto& setting) { return setting.second == which; });
      if (rng.below(4) == 0) {
        alarms[which].cancel();
      } else {
        alarms[which].set_after(settings.emplace_back(1us * rng.below(20), which).first);
      }
    }
    // It keeps those of one time in the order of their setting.
    const std::multimap in_order(settings.begin(), settings.end());
    clock.run_for(1ms);
    REQUIRE(std::ranges::equal(std::exchange(rung, {}), in_order, {}, {},
                               &std::pair<const Duration, std::size_t>::second));
  }
}

TEST_CASE("virtual time never goes back") {
  VirtualClock clock{Time{5s}};
  std::optional<Time> rung;
  Alarm overdue{clock, [&] { rung = clock.now(); }};
  overdue.set(Time{1s});
  clock.run_until(Time{2s});
  CHECK(rung == Time{5s});
  CHECK(clock.now() == Time{5s});
}

TEST_CASE("a watch fires for as long as there is something to read, and may end itself") {
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  const Descriptor read_end{ends[0]};
  const Descriptor write_end{ends[1]};
  REQUIRE(::write(write_end.get(), "abcd", 4) == 4);

  EventLoop loop;
  Alarm finish{loop, [&] { loop.stop(); }};
  std::string read;
  std::optional<DescriptorWatch> watch;
  watch.emplace(loop, read_end.get(), [&] {
    char letter = 0;
    if (::read(read_end.get(), &letter, 1) == 1) read += letter;
    if (letter != 'c') return;
    watch.reset();
    finish.set_after(2ms);
  });
  loop.run();
  CHECK(read == "abc");
}

TEST_CASE("times and sizes are read in any usual spelling") {
  for (const char* text : {"1500us", "1.5ms", " 1.5 ms ", "1.5MS", "1500\u00b5s", "1500\u03bcs",
                           "1.5\u00a0ms", "1.5e-3s", "1.5 milliseconds"}) {
    CHECK(parse_duration(text) == 1500us);
  }
  CHECK(parse_duration("2 min") == 120s);
  CHECK(parse_size("98MB").bytes == 98'000'000);
  CHECK(parse_size("64 MiB").bytes == 67'108'864);
  CHECK(parse_size("1.5kb").bytes == 1500);
  CHECK(parse_size("4096").bytes == 4096);
  CHECK(to_string(1500us) == "1.5 ms");
}

TEST_CASE("a quantity that is ambiguous or absurd is refused") {
  for (const char* text :
       {"10", "", "ms", "10 m", "1,5ms", "-1ms", "nan s", "inf s", "1e30s", "10ms5"}) {
    CHECK_THROWS_AS(parse_duration(text), InputError);
  }
  for (const char* text : {"100Mb", "10ms", "1,000", "-1", "1e30", "0.5"})
    CHECK_THROWS_AS(parse_size(text), InputError);
}

}  // namespace
}  // namespace triode::test
