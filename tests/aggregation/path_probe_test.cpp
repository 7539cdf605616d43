#include "triode/aggregation/worker/path_probe.hpp"

#include <random>

#include "tests/support/check.hpp"

namespace triode::test {
namespace {

using namespace std::chrono_literals;

// A path to a root that echoes probes, with the given limits and losses.
class ProbedPath final : private Outbox {
 public:
  // Returns how long the probe took to settle.
  Duration settle() {
    const Time start = now;
    while (!probe.is_settled() && now < start + 600s) {
      probe.poll(now, *this);
      send_off();
      now = std::max(now, std::min(present(probe.next_poll()),
                                   echoes_.empty() ? Time::max() : echoes_.begin()->first));
      while (!echoes_.empty() && echoes_.begin()->first <= now) {
        probe.on_echo(echoes_.extract(echoes_.begin()).mapped(), now);
      }
    }
    return now - start;
  }

  std::size_t max_block = 2225;
  bool carries_merged = true;
  double loss = 0;
  Duration round_trip = 100us;
  std::mt19937_64 random{1};  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  WorkerSetup setup{.nonce = 77, .mtu = 9000};
  PathProbe probe{setup};
  Time now{1s};

 private:
  MutableBytes add(Ipv4Address /*to*/, const Message& message) override {
    sent_.push_back(message);
    return {};
  }

  void send_off() {
    const std::vector<Message> sent = std::exchange(sent_, {});
    for (std::size_t i = 0; i < sent.size(); ++i) {
      const auto is_alike = [&](std::size_t other) {
        return other < sent.size() && sent[other].value_count == sent[i].value_count;
      };
      const bool is_merged = is_alike(i - 1) || is_alike(i + 1);
      if (sent[i].final && sent[i].value_count <= max_block && (carries_merged || !is_merged) &&
          !std::bernoulli_distribution{loss}(random)) {
        echoes_.emplace(now + round_trip, sent[i]);
      }
    }
  }

  std::vector<Message> sent_;
  std::multimap<Time, Message> echoes_;
};

TEST_CASE("a path that carries everything costs one round trip") {
  ProbedPath path;
  path.probe.set_job_block(2225);
  CHECK(path.settle() == path.round_trip);
  CHECK_FALSE(path.probe.block_limit());
  CHECK_FALSE(path.probe.loses_merged_sends());
}

TEST_CASE("the probe finds the very block that a path carries, and whether merged sends arrive") {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    ProbedPath path;
    path.random.seed(seed);
    const bool is_narrow = seed % 4 != 0;
    if (is_narrow) path.max_block = 1 + (path.random() % 2224);
    path.carries_merged = seed % 3 != 0;
    path.loss = seed % 5 == 0 ? 0 : 0.3;
    path.round_trip = seed % 7 == 0 ? Duration{600ms} : Duration{100us};
    path.probe.set_job_block(2225);
    const Duration took = path.settle();
    CHECK(path.probe.block_limit() == (is_narrow ? std::optional{path.max_block} : std::nullopt));
    CHECK(path.probe.loses_merged_sends() == !path.carries_merged);
    CHECK((path.loss > 0 || path.round_trip > 1ms || took < 200ms));
  }
}

TEST_CASE("a path that changes is found out once it is doubted, but not twice in a second") {
  ProbedPath path;
  path.probe.set_job_block(2225);
  path.settle();
  path.max_block = 350;
  path.carries_merged = false;
  path.probe.recheck(path.now);
  CHECK(path.probe.is_settled());

  path.probe.recheck(path.now += 1s);
  path.settle();
  CHECK(path.probe.block_limit() == 350);
  CHECK(path.probe.loses_merged_sends());
}

TEST_CASE("a larger block is tried when the job's grows") {
  ProbedPath path;
  path.max_block = 1000;
  path.probe.set_job_block(350);
  path.settle();
  CHECK_FALSE(path.probe.block_limit());
  path.probe.set_job_block(2225);
  path.settle();
  CHECK(path.probe.block_limit() == 1000);
}

}  // namespace
}  // namespace triode::test
