// Apps and a program that tell the tests what they saw, and misbehave when an option asks them to.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <triode/chip/firmware.hpp>
#include <triode/host/app.hpp>

using namespace triode;
using namespace std::chrono_literals;

namespace {

constexpr std::uint16_t echo_port = 7;

void misbehave(const std::string& how) {
  if (how == "throws") throw std::runtime_error{"as asked"};
  if (how == "crashes") std::raise(SIGSEGV);
  if (how == "exits") std::exit(0);  // NOLINT(concurrency-mt-unsafe): that is the fault
  for (std::atomic<unsigned> turns; how == "spins";) ++turns;
}

class Echo : public App {
 public:
  explicit Echo(Host& host) { host.listen(echo_port); }

  void on_datagram(Host& host, const ReceivedDatagram& datagram) override {
    host.measures().count("bytes", datagram.size());
    host.measures().count("marked", datagram.ecn() == Ecn::congestion ? 1 : 0);
    host.send(datagram.from(), datagram.bytes());
  }
};

// Sends a burst to an echo, and finishes when it has all come back.
class Ping : public App {
 public:
  Ping(Host& host, const Options& options)
      : to_{host.address_of(options.get("to", "h2")), options.get("port", echo_port)},
        count_{options.get("count", 10U)},
        payload_(options.get("size", std::size_t{100})),
        ecn_{options.get("ecn", false) ? Ecn::capable_0 : Ecn::not_capable},
        how_{options.get("how", "")} {
    std::iota(payload_.begin(), payload_.end(), 0);
    host.measures().set("index", static_cast<double>(host.info().index));
    host.measures().set("peers", static_cast<double>(host.info().peers.size()));
    host.measures().set("draw", host.random().share() - 0.5);
    host.measures().set(options.get("measure", "one"), 1);
    misbehave(options.get("when_made", ""));
  }

  void on_start(Host& host) override {
    std::puts("an app may print");
    misbehave(how_);
    began_ = host.now();
    if (how_ == "stands_still" || how_ == "ticks") host.set_timer({}, 0s);
    if (how_ == "waits_for_ever") host.set_timer({}, Duration::max());
    if (how_ == "names_badly") host.measures().count("=1+1");
    for (unsigned i = 0; i < count_ || how_ == "floods"; ++i)
      host.send({.to = to_, .header = payload_, .ecn = ecn_});
    if (how_ == "leaves") host.finish();
  }

  void on_timer(Host& host, TimerId timer) override {
    host.set_timer(timer, how_ == "ticks" ? 1ms : 0ms);
  }

  void on_datagram(Host& host, const ReceivedDatagram& datagram) override {
    if (!std::ranges::equal(datagram.bytes(), payload_)) throw std::runtime_error{"it changed"};
    host.measures().sample("round_trip_ns", static_cast<double>((host.now() - began_).count()));
    if (++back_ == count_ && how_ != "ticks") host.finish();
  }

  void on_stop(Host& host) override { host.measures().count("back", back_); }

 private:
  UdpAddress to_;
  unsigned count_;
  std::vector<std::uint8_t> payload_;
  Ecn ecn_;
  std::string how_;
  Time began_;
  unsigned back_ = 0;
};

// Routes IPv4 by the scenario's routes alone, and marks packets that meet a queue.
class Marker : public Program {
 public:
  Marker(Chip& chip, const Options& options)
      : bridge_{chip},
        threshold_{options.get("threshold", mebibytes(1))},
        how_{options.get("how", "")},
        is_culprit_{options.get("culprit", chip.name()) == chip.name()},
        marked_{chip.counter("marked")} {
    chip.control([&](Thread& thread) {
      thread.count(chip.counter("tag"), options.get("tag", 0U));
      thread.count(chip.counter("i am " + chip.name()));
      for (const Chip::Neighbour& each : chip.neighbours()) {
        const std::string kind = each.is_switch ? "switch " : "host ";
        thread.count(chip.counter(kind + each.name),
                     chip.route_to(each.ip).value_or(Port{}).value());
      }
    });
  }

  Verdict on_packet(PacketThread& thread) override {
    const Verdict verdict = bridge_.on_packet(thread);
    const auto view = DatagramView::parse(thread.head());
    const auto destination = verdict.destination();
    if (!view || !destination) return verdict;
    if (is_culprit_) misbehave(how_);
    if (how_ == "forgets_checksums")
      Ipv4View::time_to_live_field.set(thread.edit_head().subspan(14), 9);
    if (thread.ecn() == Ecn::capable_0 && thread.queue_depth(destination->port()) > threshold_) {
      thread.set_ecn(Ecn::congestion);
      thread.count(marked_);
    }
    return verdict;
  }

 private:
  Bridge bridge_;
  ByteSize threshold_;
  std::string how_;
  bool is_culprit_;
  Counter marked_;
};

}  // namespace

TRIODE_APP("echo", Echo)
TRIODE_APP("ping", Ping)
TRIODE_PROGRAM("marker", Marker)
